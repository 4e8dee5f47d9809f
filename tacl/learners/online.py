"""The online learning loop, which combines a What & How, a rule and an optional replay memory.

The What & How infers the task from a context batch and builds a predictor for it. The rule updates the meta parameters,
which all tasks share. While learning, the context is the previous batch, so no task boundaries are needed.

Nothing here checks its inputs. `tacl.Learner` does that for a user's batches.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

from tacl import networks
from tacl.core import Tensor, example_losses, parameters_of, torch, traits_of
from tacl.core.step_path import StepPathLog
from tacl.fast import CompiledMetaModel, FastPlain, best_meta_model
from tacl.learners import inspection
from tacl.learners.base import StepLog
from tacl.learners.user_state import UserState
from tacl.memory import Reservoir
from tacl.meta_model import MetaModel, WhatHow
from tacl.model import Batch, Layout, Model, Params, Predictor
from tacl.network_state import StatefulMetaModel
from tacl.objective import Objective, OuterLoss, Term, merge_terms
from tacl.randomness import derive_seed, generator
from tacl.rules.base import Rule

_MetaModels = tuple[MetaModel, CompiledMetaModel, StatefulMetaModel | None]


class OnlineLearner:
    """A `StreamLearner` that takes one step of its rule on each batch, with the previous batch as the context.

    A step replaces the attributes below and never writes into them, so a shallow copy is an independent clone.

    Attributes:
        state: The rule's state, from which `rule.estimate` gives the meta parameters as one vector.
        buffers: The network's buffers as learning has updated them, such as BatchNorm statistics.
        reservoir: The examples that the replay memory has stored.
        context: The previous batch, or None before the first.
        steps: The number of batches learned.
        user_state: Those of the components and the network that are user code.
        path_log: How its steps are computed. All clones share it.
        compiled_batch_sizes: The batch sizes that are frequent enough to be worth compiling for. The caller sets it.
    """

    def __init__(
        self,
        model: Model,
        what_how: WhatHow,
        rule: Rule,
        outer: OuterLoss,
        seed: int,
        memory: Any = None,
        path_log: StepPathLog | None = None,
    ) -> None:
        self.model = model
        self.rule = rule
        self.outer = outer
        self.seed = seed
        self.memory = memory
        self.user_state = UserState.of_parts(model.network, [what_how, rule, memory])
        with self.user_state.seeded(seed, "start"):
            meta = what_how.init(model, generator(seed, "meta parameters"))
            layout = Layout(meta)
            vector = layout.flatten(meta)
            # The state is at least float32. In half precision, step counts would stop growing and small steps vanish.
            self.state = rule.init(vector.to(torch.promote_types(vector.dtype, torch.float32)))
        self.path_log = path_log or StepPathLog()
        self._meta_models: dict[int | None, _MetaModels] = {}  # by the oracle's task. All clones share them.
        self._set_what_how(what_how, layout)
        self.compiled_batch_sizes: Collection[int] = ()
        self.buffers: Params = {}
        self.reservoir = Reservoir()
        self.context: Batch | None = None
        self.steps = 0

    def predict(self, x: Tensor) -> Tensor:
        """Return the outputs for `x`, with the previous batch as the context."""
        with self.user_state.seeded(self.seed, "predict", self.steps):
            return self._predictor(self.context, x)(x)

    def preview(self, x: Tensor) -> Tensor:
        """Return what `predict` would, and undo whatever user code changes while it predicts."""
        if not self.user_state:  # This saves time on the smallest steps.
            return self.predict(x)
        with self.user_state.predicting(self.steps, undo=True):
            return self.predict(x)

    def learn(self, batch: Batch, log: StepLog | None = None) -> None:
        """Take one step of the rule on `batch`, offer it to the memory, and make it the context."""
        norms = log.norms if log and (log.is_sampled or self.outer.clip) else None
        with self.user_state.seeded(self.seed, "global step", self.steps):
            # The memory stores the predictions from before the step, and the step replays only earlier batches.
            reservoir = self._reservoir_after(batch)
            self._step(batch, *self._generators("step", batch), norms=norms)
        self.reservoir = reservoir
        self.context = batch
        self.steps += 1

    def end_pretraining(self) -> None:
        """Empty the memory and the context. The rule's state stays."""
        self.reservoir = Reservoir()
        self.context = None

    def recall(self, context: Batch | None) -> Predictor:
        """Return a predictor for the task that `context` comes from, leaving the learner unchanged.

        A learner that cannot infer a task learns from the context instead, for `traits.context_steps` steps.
        """
        adapted = self.clone()
        if context is None:
            adapted.context = None
            return adapted.predict
        generators = self._generators("recall", context)
        with self.user_state.seeded(self.seed, "global recall", self.steps):
            for _ in range(self.traits.context_steps):
                adapted._step(context, *generators)
            predictor = adapted._predictor(context, context.x)

        def predict(x: Tensor) -> Tensor:
            with adapted.user_state.seeded(adapted.seed, "predict", adapted.steps):
                return predictor(x)

        return predict

    def for_task(self, task: int) -> Self:
        """Return a learner that uses the output head of `task`. Task-agnostic learners return `self`."""
        multi_head: Any = self.what_how
        if not self.traits.uses_task_id or multi_head.task == task:
            return self
        switched = self.clone()
        switched._set_what_how(replace(multi_head, task=task), self.meta_model.layout, task)
        return switched

    def clone(self) -> Self:
        """Return a copy that can learn without affecting this learner. No tensor is copied."""
        return copy.copy(self)

    def is_finite(self) -> bool:
        """Return whether the rule's state and the network's buffers are free of infinity and NaN."""
        # One non-finite term makes the sum non-finite, and a sum takes a single pass.
        return all(math.isfinite(tensor.sum()) for tensor in [*self.state.values(), *self.buffers.values()])

    def diagnostics(self, log: StepLog) -> dict[str, Any]:
        """Return the diagnostics of the gradient, of task inference, and those that the components define."""
        diagnostics = inspection.gradient_diagnostics(log.norms, self.outer.clip)
        with self.user_state.seeded(self.seed, "diagnostics", self.steps):
            if inference := self.inference():
                diagnostics |= inference.diagnostics()
            if callable(own := getattr(self.rule, "diagnostics", None)):
                diagnostics |= own({name: tensor.clone() for name, tensor in self.state.items()})
        return diagnostics

    def inference(self) -> inspection.Inference | None:
        """Return the inference of the task from the present context, or None if there is no context."""
        if self.context is None:
            return None
        model = self._meta_model_for(self.context.x, None).inferring_model
        vector = self.rule.estimate(self.state).to(model.any_weight.dtype)
        if self.user_state:  # What it does to its arguments must not reach the learner.
            vector, model = vector.clone(), copy.copy(model)
            model.initial = {name: weight.clone() for name, weight in model.initial.items()}
        code = self.meta_model.task_code(vector, self.context) if isinstance(self.meta_model, FastPlain) else None
        return inspection.Inference(model, self.what_how, self.meta_model.layout.unflatten(vector), self.context, code)

    def tensors(self) -> Params:
        """Return everything that changes during learning, by name, in the form that `restore` takes.

        No random state is included, because all randomness is derived from the seed and the step count.
        """
        context = self.context._asdict() if self.context else {}
        groups = {
            "rule": self.state,
            "buffers": self.buffers,
            "context": context,
            "memory": self.reservoir.state_dict(),
        }
        return with_prefixes(groups) | {"steps": torch.tensor(self.steps, device="cpu")}

    def restore(self, tensors: Params) -> None:
        """Load the state that `tensors()` returned, onto this learner's device."""
        device = self.rule.estimate(self.state).device
        saved_state = tensors_under(tensors, "rule", device)
        self.state = {name: saved_state[name].to(current.dtype) for name, current in self.state.items()}
        self.buffers = tensors_under(tensors, "buffers", device)
        self.reservoir = Reservoir.from_state_dict(tensors_under(tensors, "memory", device))
        self.steps = int(tensors["steps"])
        context = tensors_under(tensors, "context", device)
        self.context = Batch(**context) if context else None
        if self.context and not self.buffers:
            # Files of format 1 hold no buffers, so compute them from the context.
            self._update_buffers(self._meta_model_for(self.context.x, None), self.context.x)

    def _set_what_how(self, what_how: WhatHow, layout: Layout, task: int | None = None) -> None:
        """Set the What & How, and the meta models among which `_meta_model_for` chooses."""
        self.what_how = what_how
        self.traits = traits_of(what_how)
        if task not in self._meta_models:
            default = best_meta_model(self.model, what_how, layout)
            default.path_log = self.path_log
            # A network that has a known architecture acts the same in training and in eval mode.
            stateful = None if networks.architecture_of(self.model.network) else StatefulMetaModel(default)
            self._meta_models[task] = default, CompiledMetaModel(default), stateful
        self.meta_model, self.compiled, self.stateful = self._meta_models[task]

    def _generators(self, purpose: str, batch: Batch) -> tuple[torch.Generator, torch.Generator]:
        """Return this step's random generators for the rule and for drawing from the memory.

        They are separate, so that adding a memory does not change the rule's noise.
        """
        rule_rng = generator(self.seed, purpose, self.steps, device=batch.x.device)
        if not self.memory:
            return rule_rng, rule_rng  # nothing draws from the second, so save the time of seeding it
        return rule_rng, generator(self.seed, purpose, "replay", self.steps)

    def _step(
        self,
        batch: Batch,
        rng: torch.Generator,
        replay_rng: torch.Generator,
        weight: float = 1,
        norms: list[Tensor] | None = None,
    ) -> None:
        """Update the rule's state and the buffers on `batch` and any replayed examples.

        `weight` scales the loss, and `norms` gets the norms of the gradients.
        """
        if self.stateful and self.user_state and not self.compiled.is_pure_and_unchanged():
            self.stateful.modes.compare_again()  # User code may turn on dropout later, as after a warm-up.
        terms = self._terms(batch, replay_rng)
        examples, loss = merge_terms([term._replace(weight=weight * term.weight) for term in terms], self.model.loss)
        draw_noise = getattr(self.what_how, "noise", None)
        noise = draw_noise(self.model, rng) if draw_noise else None
        # Until the memory can fill a draw, the number of examples changes from step to step. Passing no context then
        # rules out the compiled meta model, which would be compiled again for each number.
        full_draw = min(getattr(self.memory, size, None) or math.inf for size in ("capacity", "replay_size"))
        has_fixed_size = not self.memory or len(self.reservoir) >= full_draw
        meta_model = self._meta_model_for(batch.x, self.context if has_fixed_size else None)
        objective = Objective(meta_model, self.outer, self.context, examples, noise, loss, len(batch.y), norms)
        self._update_buffers(meta_model, examples.x)
        self.state = self.rule.step(self.state, objective, rng)

    def _terms(self, batch: Batch, rng: torch.Generator) -> list[Term]:
        """Return the terms of the loss on `batch`, with whatever the memory replays."""
        if not (self.memory and self.reservoir):
            return [Term(batch)]
        memory_class: type = type(self.memory)
        optional = {"learner": _View(self)} if "learner" in parameters_of(memory_class, "terms") else {}
        terms: list[Term] = self.memory.terms(self.reservoir, batch, rng, **optional)
        return terms

    def _update_buffers(self, meta_model: MetaModel, x: Tensor) -> None:
        """Update the network's buffers, if it has any, as a forward pass on `x` in training mode would."""
        if isinstance(meta_model, StatefulMetaModel):
            self.buffers = meta_model.buffers_after(self.rule.estimate(self.state), self.context, x)

    def _reservoir_after(self, batch: Batch) -> Reservoir:
        """Return the stored examples as they will be once `batch` has been offered to the memory."""
        if not self.memory:
            return self.reservoir
        rng = generator(self.seed, "store", self.steps)
        reservoir: Reservoir = self.memory.store(self.reservoir, batch, self.predict, rng)
        return reservoir

    def _predictor(self, context: Batch | None, x: Tensor) -> Predictor:
        """Return the predictor for `context`. The inputs `x` serve only to choose the meta model."""
        return self._meta_model_for(x, context).frozen_predictor(self.rule.estimate(self.state), context)

    def _meta_model_for(self, x: Tensor, context: Batch | None) -> MetaModel:
        """Return the meta model to use for the inputs `x`.

        That is the stateful one if the network acts differently in training mode, the compiled one if `x` and the
        context both have the same frequent batch size, and otherwise the default one.
        """
        if self.stateful and self.stateful.modes.differ(x):
            # The seed, including its shift, fixes the dropout masks: changing it would change scores.
            return self.stateful.at(self.buffers, derive_seed(self.seed, "masks", self.steps) >> 1)
        if context is not None and len(x) == len(context.x) and len(x) in self.compiled_batch_sizes:
            return self.compiled
        return self.meta_model


@dataclass(frozen=True)
class _View:
    """The `LearnerView` that a memory gets."""

    learner: OnlineLearner

    def losses(self, batch: Batch) -> Tensor:
        return example_losses(self.learner.model.loss, self.learner.predict(batch.x), batch.y).detach()

    def after_step(self, batch: Batch) -> _View:
        stepped = self.learner.clone()
        stepped.memory = None
        stepped._step(batch, *stepped._generators("trial step", batch))
        return _View(stepped)


def with_prefixes(groups: dict[str, Params]) -> Params:
    """Return the tensors of all groups, each named `prefix/NAME` after its group. `tensors_under` inverts this."""
    return {f"{prefix}/{name}": tensor for prefix, group in groups.items() for name, tensor in group.items()}


def tensors_under(tensors: Params, prefix: str, device: torch.device) -> Params:
    """Return copies on `device` of the tensors named `prefix/NAME`, each under its `NAME`."""
    start = f"{prefix}/"
    return {
        name.removeprefix(start): tensor.to(device, copy=True)
        for name, tensor in tensors.items()
        if name.startswith(start)
    }
