"""Continual-MAML (Caccia et al. 2020), which guesses the boundaries. Its rule learns the meta weights φ."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from tacl.core import Tensor, torch
from tacl.learners.online import OnlineLearner, part_of
from tacl.memory import Reservoir
from tacl.model import Batch, Params, Predictor
from tacl.objective import Objective, OuterLoss
from tacl.randomness import generator
from tacl.rules.base import State
from tacl.what_how import CMAML, Plain
from tacl.what_how.base import InnerLoop, step_size


@dataclass(frozen=True)
class _InnerStep:
    """One step of an inner loop, as a rule for the fast weights."""

    loop: InnerLoop

    def init(self, meta: Tensor) -> State:
        return {"theta": meta}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        gradient = objective.gradient(state["theta"])
        return {"theta": state["theta"] - step_size(self.loop, [gradient]) * gradient}

    def estimate(self, state: State) -> Tensor:
        return state["theta"]


class ContinualMAML(OnlineLearner):
    """Fast weights θ predict, and go on adapting to each batch. With A(φ) the weights newly adapted to the batch:

        a boundary is where  L(θ) − L(A(φ)) > γ

    There φ takes a MAML step on the examples kept since the last one, weighted by 1 − exp(−modulation·L), and θ
    starts again from φ.
    """

    what_how: CMAML

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        inner = self.what_how
        self.fast = OnlineLearner(self.model, Plain(), _InnerStep(inner), OuterLoss(inner.inner_reduction), self.seed)
        self.since_boundary = Reservoir()

    def predict(self, x: Tensor) -> Tensor:
        return self.fast.predict(x)

    def learn(self, batch: Batch) -> None:
        kept = self._kept_after(batch)
        if self._is_boundary(batch):
            self._consolidate()
            self.fast, self.since_boundary = self._restarted(), Reservoir()
        self.fast = self._adapted(self.fast, batch)
        rng = generator(self.seed, "since the boundary", self.steps)
        self.since_boundary = self.since_boundary.offer(batch, self.what_how.kept, rng)
        self.kept, self.steps = kept, self.steps + 1

    def recall(self, context: Batch | None) -> Predictor:
        if context is None:
            return self.fast.predict
        return self._adapted(self._restarted() if self._is_boundary(context) else self.fast, context).predict

    def is_finite(self) -> bool:
        return super().is_finite() and self.fast.is_finite()

    def tensors(self) -> Params:
        fast = {f"fast/{name}": tensor for name, tensor in self.fast.tensors().items()}
        return super().tensors() | fast | self.since_boundary.tensors("since_boundary")

    def restore(self, tensors: Params) -> None:
        super().restore(tensors)
        device, self.fast = self.model.any_weight.device, self.fast.clone()
        self.fast.restore(part_of(tensors, "fast", device))
        self.since_boundary = Reservoir.restored(tensors, "since_boundary", device)

    def _is_boundary(self, batch: Batch) -> bool:
        current, fresh = (self._loss(each, batch) for each in (self.fast, self._adapted(self._restarted(), batch)))
        return current - fresh > self.what_how.gamma

    def _consolidate(self) -> None:
        if (half := len(self.since_boundary) // 2) == 0:
            return
        examples = Batch(*self.since_boundary.draw(2 * half, generator(self.seed, "halves", self.steps)))
        support, query = examples.take(slice(half)), examples.take(slice(half, None))
        loss = self._loss(self._adapted(self._restarted(), support), query)
        self.context, self.buffers = support, self.fast.buffers
        self._step(query, *self._generators("step", query), weight=-math.expm1(-self.what_how.modulation * loss))

    def _restarted(self) -> OnlineLearner:
        fast = self.fast.clone()
        fast.state = fast.rule.init(self.rule.estimate(self.state))
        return fast

    def _adapted(self, fast: OnlineLearner, batch: Batch) -> OnlineLearner:
        fast = fast.clone()
        for _ in range(self.what_how.inner_steps):
            fast.learn(batch)
        return fast

    def _loss(self, fast: OnlineLearner, batch: Batch) -> float:
        return float(self.model.batch_loss(fast.predict, batch))
