"""Continual-MAML (Caccia et al. 2020), which detects task boundaries and takes a MAML step at each one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from tacl.core import Tensor, torch
from tacl.learners import inspection
from tacl.learners.base import StepLog
from tacl.learners.online import OnlineLearner, tensors_under, with_prefixes
from tacl.memory import Reservoir
from tacl.model import Batch, Params, Predictor
from tacl.objective import Objective, OuterLoss
from tacl.randomness import generator
from tacl.rules.base import State
from tacl.what_how import CMAML, Plain
from tacl.what_how.base import InnerLoop, step_size


@dataclass(frozen=True)
class _InnerStep:
    """The rule of the fast weights: one gradient step, with the step size of the inner loop."""

    loop: InnerLoop

    def init(self, meta: Tensor) -> State:
        return {"theta": meta}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        gradient = objective.gradient(state["theta"])
        return {"theta": state["theta"] - step_size(self.loop, [gradient]) * gradient}

    def estimate(self, state: State) -> Tensor:
        return state["theta"]


class ContinualMAML(OnlineLearner):
    """A learner with fast weights w, which predict and adapt to every batch, and meta weights θ, which its rule learns.

    Let L be the loss on the incoming batch, and A(θ) the meta weights after adapting to that batch. The batch counts
    as a task boundary if starting again from θ beats the fast weights by more than the threshold `gamma`:

        L(w) − L(A(θ)) > γ

    At a boundary, θ takes one MAML step on the examples stored since the previous boundary, and w restarts from θ.
    The step is weighted by 1 − exp(−modulation · L'), where L' is the loss that the step minimises.

    Attributes:
        fast: The learner that holds w. The inherited `state` holds θ.
        since_boundary: A uniform sample of the examples since the previous boundary.
    """

    what_how: CMAML

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        inner = self.what_how
        inner_loss = OuterLoss(inner.inner_reduction)
        self.fast = OnlineLearner(self.model, Plain(), _InnerStep(inner), inner_loss, self.seed, path_log=self.path_log)
        self.since_boundary = Reservoir()

    def predict(self, x: Tensor) -> Tensor:
        """Return the outputs of the fast weights for `x`."""
        return self.fast.predict(x)

    def learn(self, batch: Batch, log: StepLog | None = None) -> None:
        """Adapt the fast weights to `batch`. If it is a boundary, first update the meta weights and restart there."""
        with self.user_state.seeded(self.seed, "global store", self.steps):
            reservoir = self._reservoir_after(batch)
        if self._is_boundary(batch):
            self._cross_boundary(log or StepLog())
        self.fast = self._adapt(self.fast, batch)
        rng = generator(self.seed, "since the boundary", self.steps)
        self.since_boundary = self.since_boundary.offer(batch, self.what_how.kept, rng)
        self.reservoir = reservoir
        self.steps += 1

    def end_pretraining(self) -> None:
        """Treat the end of pretraining as a task boundary, and empty the memory."""
        self._cross_boundary(StepLog())
        super().end_pretraining()

    def diagnostics(self, log: StepLog) -> dict[str, Any]:
        """Return the inherited diagnostics, and the share of the steps that were taken for task boundaries."""
        return super().diagnostics(log) | {"boundary_share": log.boundaries / max(1, log.steps)}

    def inference(self) -> inspection.Inference | None:
        """Return the adaptation of the meta weights to the latest batch."""
        restarted = self.clone()
        restarted.context = self.fast.context
        return OnlineLearner.inference(restarted)

    def recall(self, context: Batch | None) -> Predictor:
        """Return the fast weights adapted to `context`, starting from the meta weights if it is a boundary."""
        if context is None:
            return self.fast.predict
        start = self._fast_from_meta_weights() if self._is_boundary(context) else self.fast
        return self._adapt(start, context).predict

    def is_finite(self) -> bool:
        """Return whether both the meta weights and the fast weights are finite."""
        return super().is_finite() and self.fast.is_finite()

    def tensors(self) -> Params:
        """Return the inherited tensors, the fast weights, and the examples since the previous boundary."""
        groups = {"fast": self.fast.tensors(), "since_boundary": self.since_boundary.state_dict()}
        return super().tensors() | with_prefixes(groups)

    def restore(self, tensors: Params) -> None:
        """Load the state that `tensors()` returned."""
        super().restore(tensors)
        device = self.model.any_weight.device
        self.fast = self.fast.clone()  # clones of this learner share the fast learner
        self.fast.restore(tensors_under(tensors, "fast", device))
        self.since_boundary = Reservoir.from_state_dict(tensors_under(tensors, "since_boundary", device))

    def _is_boundary(self, batch: Batch) -> bool:
        """Return whether L(w) − L(A(θ)) > γ on `batch`."""
        restarted = self._adapt(self._fast_from_meta_weights(), batch)
        return self._loss(self.fast, batch) - self._loss(restarted, batch) > self.what_how.gamma

    def _cross_boundary(self, log: StepLog) -> None:
        """Update the meta weights, and restart the fast weights from them."""
        log.boundaries += 1
        self._update_meta_weights(log.norms)
        self.fast = self._fast_from_meta_weights()
        self.since_boundary = Reservoir()

    def _update_meta_weights(self, norms: list[Tensor]) -> None:
        """Take one MAML step on θ, with the examples since the previous boundary split into support and query sets."""
        half = len(self.since_boundary) // 2
        if half == 0:
            return
        examples = Batch(*self.since_boundary.draw(2 * half, generator(self.seed, "halves", self.steps)))
        support = examples.take(slice(half))
        query = examples.take(slice(half, None))
        query_loss = self._loss(self._adapt(self._fast_from_meta_weights(), support), query)
        weight = -math.expm1(-self.what_how.modulation * query_loss)
        self.context = support
        self.buffers = self.fast.buffers
        with self.user_state.seeded(self.seed, "global step", self.steps):
            self._step(query, *self._generators("step", query), weight=weight, norms=norms)

    def _fast_from_meta_weights(self) -> OnlineLearner:
        """Return a copy of the fast learner with w set to θ."""
        fast = self.fast.clone()
        fast.state = fast.rule.init(self.rule.estimate(self.state))
        return fast

    def _adapt(self, fast: OnlineLearner, batch: Batch) -> OnlineLearner:
        """Return a copy of `fast` that has taken `inner_steps` steps on `batch`."""
        fast = fast.clone()
        for _ in range(self.what_how.inner_steps):
            fast.learn(batch)
        return fast

    def _loss(self, fast: OnlineLearner, batch: Batch) -> float:
        return float(self.model.batch_loss(fast.predict, batch))
