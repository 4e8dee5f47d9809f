"""One What & How and one rule, learning online. Inputs are trusted here; `tacl.Learner` checks a user's."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Protocol, Self

from tacl.core import (
    Batch,
    Layout,
    MetaModel,
    Model,
    Objective,
    OuterLoss,
    Params,
    Predictor,
    Tensor,
    WhatHow,
    generator,
    torch,
    traits_of,
)
from tacl.fast import CompiledMetaModel, written_or_defined
from tacl.rules.base import Rule, State


class StreamLearner(Protocol):
    """What a run needs of a learner."""

    def predict(self, x: Tensor) -> Tensor: ...

    def learn(self, batch: Batch) -> None: ...

    def recall(self, context: Batch | None) -> Predictor:
        """A predictor for the task that `context` comes from, or with no steps taken. The learner is unchanged."""

    def told(self, task: int) -> Self:
        """Switched to `task`, if its traits say that it is told. Any other comes back as it is, knowing no more."""

    def clone(self) -> Self: ...

    def is_finite(self) -> bool: ...


class Online:
    """The context is the previous batch. Steps replace the state and never write into it, so copies are cheap."""

    def __init__(self, model: Model, what_how: WhatHow, rule: Rule, outer: OuterLoss, seed: int) -> None:
        meta = what_how.init(model, generator(seed, "meta parameters"))
        layout = Layout(meta)
        self.model, self.what_how, self.rule, self.outer, self.seed = model, what_how, rule, outer, seed
        self.traits = traits_of(what_how)
        self.meta_model = written_or_defined(model, what_how, layout)
        self.compiled = CompiledMetaModel(self.meta_model)
        self.usual_sizes: Collection[int] = ()  # of batches: those that come often enough to be worth compiling for
        self.state = rule.init(layout.flatten(meta))
        self.context: Batch | None = None
        self.steps = 0

    def predict(self, x: Tensor) -> Tensor:
        return self._predictor(self.state, self.context)(x)

    def learn(self, batch: Batch) -> None:
        self.state = self._step(self.state, batch, generator(self.seed, "step", self.steps, device=batch.x.device))
        self.context = batch
        self.steps += 1

    def recall(self, context: Batch | None) -> Predictor:
        state = self.state
        if context is not None and self.traits.context_steps:
            rng = generator(self.seed, "recall", self.steps, device=context.x.device)
            for _ in range(self.traits.context_steps):
                state = self._step(state, context, rng)
        return self._predictor(state, context)

    def told(self, task: int) -> Self:
        heads: Any = self.what_how
        if not self.traits.told_task or heads.task == task:
            return self
        told = self.clone()
        told.what_how = replace(heads, task=task)
        told.meta_model = written_or_defined(self.model, told.what_how, self.meta_model.layout)
        told.compiled = CompiledMetaModel(told.meta_model)
        return told

    def clone(self) -> Self:
        return copy.copy(self)

    def is_finite(self) -> bool:
        # A sum is not finite if any term is not, and takes one pass.
        return all(math.isfinite(tensor.sum()) for tensor in self.state.values())

    def tensors(self) -> Params:
        """All that changes while learning. Randomness follows from the seed and the step count."""
        context = {} if self.context is None else {"context/x": self.context.x, "context/y": self.context.y}
        return {f"rule/{name}": t for name, t in self.state.items()} | context | {"steps": torch.tensor(self.steps)}

    def restore(self, tensors: Params) -> None:
        device = self.rule.estimate(self.state).device
        self.state = {name: tensors[f"rule/{name}"].to(device, copy=True) for name in self.state}
        self.steps = int(tensors["steps"])
        self.context = None
        if "context/x" in tensors:
            self.context = Batch(*(tensors[f"context/{part}"].to(device, copy=True) for part in "xy"))

    def _step(self, state: State, batch: Batch, rng: torch.Generator) -> State:
        draw_noise = getattr(self.what_how, "noise", None)
        noise = draw_noise(self.model, rng) if draw_noise else None
        return self.rule.step(
            state, Objective(self._meta_model_for(batch), self.outer, self.context, batch, noise), rng
        )

    def _predictor(self, state: State, context: Batch | None) -> Predictor:
        return self._meta_model_for(context).frozen_predictor(self.rule.estimate(state), context)

    def _meta_model_for(self, batch: Batch | None) -> MetaModel:
        return self.compiled if batch is not None and batch.x.shape[0] in self.usual_sizes else self.meta_model
