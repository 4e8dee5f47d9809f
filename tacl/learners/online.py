"""A What & How, a rule and perhaps a memory, learning online. Inputs are trusted; `tacl.Learner` checks a user's."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Protocol, Self

from tacl import networks
from tacl.core import Tensor, torch, traits_of
from tacl.fast import CompiledMetaModel, best_meta_model
from tacl.memory import ER, Reservoir
from tacl.meta_model import MetaModel, WhatHow
from tacl.model import Batch, Layout, Model, Params, Predictor
from tacl.network_state import StatefulMetaModel
from tacl.objective import Objective, OuterLoss, Term, merged
from tacl.randomness import derive_seed, generator
from tacl.rules.base import Rule


class StreamLearner(Protocol):
    """What a run needs of a learner."""

    def predict(self, x: Tensor) -> Tensor: ...

    def learn(self, batch: Batch) -> None: ...

    def recall(self, context: Batch | None) -> Predictor:
        """A predictor for the task that `context` comes from, or with no steps taken. The learner is unchanged."""

    def for_task(self, task: int) -> Self:
        """Switched to `task`, if its traits say that it is told. Any other comes back as it is, knowing no more."""

    def clone(self) -> Self: ...

    def is_finite(self) -> bool: ...


class OnlineLearner:
    """The context is the previous batch. Steps replace the state and never write into it, so copies are cheap."""

    def __init__(
        self, model: Model, what_how: WhatHow, rule: Rule, outer: OuterLoss, seed: int, memory: ER | None = None
    ) -> None:
        meta = what_how.init(model, generator(seed, "meta parameters"))
        self.model, self.rule, self.outer, self.seed, self.memory = model, rule, outer, seed, memory
        self._use(what_how, layout := Layout(meta))
        self.compiled_batch_sizes: Collection[
            int
        ] = ()  # of batches: those that come often enough to be worth compiling for
        vector = layout.flatten(meta)  # in half precision, step counts would stick and small steps vanish
        self.state = rule.init(vector.to(torch.promote_types(vector.dtype, torch.float32)))
        self.buffers: Params = {}  # those of the network that learning has changed
        self.kept = Reservoir()
        self.context: Batch | None = None
        self.steps = 0

    def predict(self, x: Tensor) -> Tensor:
        return self._predictor(self.context, x)(x)

    def learn(self, batch: Batch) -> None:
        kept = self._kept_after(batch)
        self._step(batch, *self._generators("step", batch))
        self.kept, self.context, self.steps = kept, batch, self.steps + 1

    def recall(self, context: Batch | None) -> Predictor:
        cued = self.clone()
        if context is not None:
            generators = self._generators("recall", context)
            for _ in range(self.traits.context_steps):
                cued._step(context, *generators)
            return cued._predictor(context, context.x)
        return lambda x: cued._predictor(None, x)(x)

    def for_task(self, task: int) -> Self:
        heads: Any = self.what_how
        if not self.traits.uses_task_id or heads.task == task:
            return self
        (told := self.clone())._use(replace(heads, task=task), self.meta_model.layout)
        return told

    def clone(self) -> Self:
        return copy.copy(self)

    def is_finite(self) -> bool:
        # A sum is not finite if any term is not, and takes one pass.
        return all(math.isfinite(tensor.sum()) for tensor in [*self.state.values(), *self.buffers.values()])

    def tensors(self) -> Params:
        """All that changes while learning. Randomness follows from the seed and the step count."""
        parts = {"rule": self.state, "buffers": self.buffers, "context": self.context._asdict() if self.context else {}}
        named = {f"{part}/{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()}
        return named | self.kept.tensors("memory") | {"steps": torch.tensor(self.steps)}

    def restore(self, tensors: Params) -> None:
        device = self.rule.estimate(self.state).device
        state, buffers, context = (part_of(tensors, name, device) for name in ("rule", "buffers", "context"))
        self.state, self.buffers = {name: state[name].to(now.dtype) for name, now in self.state.items()}, buffers
        self.kept, self.steps = Reservoir.restored(tensors, "memory", device), int(tensors["steps"])
        self.context = Batch(**context) if context else None
        if self.context and not buffers:  # format 1 has none
            self._track(self._meta_model_for(self.context.x, None), self.context.x)

    def _use(self, what_how: WhatHow, layout: Layout) -> None:
        self.what_how, self.traits = what_how, traits_of(what_how)
        self.meta_model = best_meta_model(self.model, what_how, layout)
        self.compiled = CompiledMetaModel(self.meta_model)
        self.stateful = None if networks.architecture_of(self.model.network) else StatefulMetaModel(self.meta_model)

    def _generators(self, purpose: str, batch: Batch) -> tuple[torch.Generator, torch.Generator]:
        """One for the rule, and one for the draws from memory, so that a memory leaves the rule's noise as it is."""
        of_rule = generator(self.seed, purpose, self.steps, device=batch.x.device)
        return of_rule, generator(self.seed, purpose, "replay", self.steps) if self.memory else of_rule

    def _step(self, batch: Batch, rng: torch.Generator, replay_rng: torch.Generator, weight: float = 1) -> None:
        terms = self.memory.terms(self.kept, batch, replay_rng) if self.memory and self.kept else [Term(batch)]
        rows, loss = merged([term._replace(weight=weight * term.weight) for term in terms], self.model.loss)
        draw_noise = getattr(self.what_how, "noise", None)
        noise = draw_noise(self.model, rng) if draw_noise else None
        # Until the memory can fill a draw, the rows differ in number from step to step.
        is_steady = not self.memory or len(self.kept) >= min(self.memory.capacity, self.memory.replay_size)
        meta_model = self._meta_model_for(batch.x, self.context if is_steady else None)
        objective = Objective(meta_model, self.outer, self.context, rows, noise, loss, len(batch.y))
        self._track(meta_model, rows.x)
        self.state = self.rule.step(self.state, objective, rng)

    def _track(self, meta_model: MetaModel, x: Tensor) -> None:
        if isinstance(meta_model, StatefulMetaModel):
            self.buffers = meta_model.buffers_after(self.rule.estimate(self.state), self.context, x)

    def _kept_after(self, batch: Batch) -> Reservoir:
        if not self.memory:
            return self.kept
        return self.memory.store(self.kept, batch, self.predict, generator(self.seed, "store", self.steps))

    def _predictor(self, context: Batch | None, x: Tensor) -> Predictor:
        return self._meta_model_for(x, context).frozen_predictor(self.rule.estimate(self.state), context)

    def _meta_model_for(self, x: Tensor, context: Batch | None) -> MetaModel:
        if self.stateful and self.stateful.modes.differ(x):
            return self.stateful.at(self.buffers, derive_seed(self.seed, "masks", self.steps) >> 1)
        is_usual = context is not None and len(x) == len(context.x) and len(x) in self.compiled_batch_sizes
        return self.compiled if is_usual else self.meta_model


def part_of(tensors: Params, part: str, device: torch.device) -> Params:
    """Copies of those whose names start with `part` and a slash, without that."""
    chosen = (name for name in tensors if name.startswith(f"{part}/"))
    return {name.removeprefix(f"{part}/"): tensors[name].to(device, copy=True) for name in chosen}
