"""Finds where a run began to diverge: at which step, in which tensor, and after which loss.

A run diverges in one of two ways. In an *overflow*, a tensor becomes infinite or NaN, and the run stops. In a
*blow-up*, all stays finite, but the error ends far above the baseline's.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from tacl.core import Tensor, example_losses
from tacl.core.losses import are_usable
from tacl.learners.attributes import numbers_in
from tacl.learners.base import StepLog, StreamLearner
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.inspection import float_tensors
from tacl.learners.online import OnlineLearner
from tacl.model import Batch, Params

# Reading a value from a GPU makes the host wait for it, so there a run checks for divergence only this often.
STEPS_PER_GPU_CHECK = 50
_STEPS_TO_RECOVER = 20  # An error that stays below the limit for this long has recovered.
_OUTPUTS = "the outputs"

BatchesFrom = Callable[[int], Iterator[tuple[int, Batch]]]  # from a step, to the stream's tasks and batches after it


class Divergence(NamedTuple):
    """Where a run began to diverge.

    Attributes:
        kind: "overflow" or "blow-up", or "evaluation" if the stream showed nothing and only the final score did.
        step: The step, which counts from 1. Those of pretraining are 0 or less.
        tensor: The tensor in words, such as "the task code '0.weight'".
        last_finite_loss: The last loss before an overflow, or the last error within the limit before a blow-up.
    """

    kind: Literal["overflow", "blow-up", "evaluation"]
    step: int
    tensor: str
    last_finite_loss: float | None = None

    def __str__(self) -> str:
        if self.kind == "evaluation":
            return f"Diverged in an evaluation by step {self.step}: {self.tensor} gave no usable score."
        when = f"step {self.step}" if self.step > 0 else f"step {self.step}, in pretraining"
        if self.kind == "overflow":
            what, loss = "became infinite or NaN", "The last finite loss"
        else:
            what, loss = "blew up, and the error passed ten times the baseline's", "The last error before that"
        last = "" if self.last_finite_loss is None else f" {loss} was {self.last_finite_loss:.3g}."
        return f"Diverged at {when}: {self.tensor} {what}.{last}"


class OverflowTracer:
    """Traces an overflow to its first step, by repeating the latest steps one at a time from a copy of the learner.

    A copy of an `OnlineLearner` costs nothing but the memory of its state. A custom learner can't be copied cheaply, so
    only its state at the end is searched.

    Args:
        heartbeat: Called after each repeated step.
    """

    def __init__(self, heartbeat: Callable[[], None]) -> None:
        self._heartbeat = heartbeat
        self._copies: deque[tuple[int, OnlineLearner]] = deque(maxlen=2)  # The older one has the last finite loss.

    def note(self, step: int, learner: StreamLearner) -> None:
        """Keep a copy of a learner that is finite after `step`, if one is due."""
        if step == 0:  # Repeated steps would skip the end of pretraining.
            self._copies.clear()
        if isinstance(learner, OnlineLearner) and (step % STEPS_PER_GPU_CHECK == 0 or not self._copies):
            self._copies.append((step, learner.clone()))

    def trace(
        self, step: int, learner: StreamLearner, batches_from: BatchesFrom, last_online_loss: float | None
    ) -> Divergence:
        """Return the start of the overflow that was noticed in `learner` after `step`."""
        with learner.user_state.preserved():
            found = self._repeat_steps(batches_from, until=step) if self._copies else None
        return found or Divergence("overflow", step, _first_overflow(learner), last_online_loss)

    def _repeat_steps(self, batches_from: BatchesFrom, until: int) -> Divergence | None:
        start, learner = self._copies[0]
        last_loss = None
        for step, (task, batch) in zip(range(start + 1, until + 1), batches_from(start), strict=False):
            before = learner.for_task(task)
            outputs = before.predict(batch.x).detach()
            loss = float(example_losses(before.model.loss, outputs, batch.y).mean())
            last_loss = loss if math.isfinite(loss) else last_loss
            learner, log = before.clone(), StepLog(is_last_step=True)
            learner.learn(batch, log)
            self._heartbeat()
            if not learner.is_finite():
                tensor = _overflow_within_step(before, outputs, loss, log) or _first_overflow(learner)
                return Divergence("overflow", step, tensor, last_loss)
        return None  # User code has state of its own, so the steps went differently this time.


def trace_blow_up(learner: StreamLearner, online: np.ndarray, limit: float, step: int, is_online: bool) -> Divergence:
    """Return the start of the divergence of a run whose learner stayed finite, and whose score is not usable.

    Args:
        learner: The learner at the end of the stream.
        online: The online score of each step. Empty if not measured.
        limit: The metric's divergence limit.
        step: The last step.
        is_online: Whether the run's score is the online one, which a passing peak can spoil.
    """
    with learner.user_state.preserved():
        tensor = _largest_tensor(learner) if math.isfinite(limit) else _OUTPUTS
    beyond = np.flatnonzero(~(online <= limit)) if math.isfinite(limit) else np.array([], int)
    has_recovered = len(beyond) == 0 or (not is_online and len(online) - beyond[-1] > _STEPS_TO_RECOVER)
    if has_recovered:
        return Divergence("evaluation", step, _OUTPUTS)
    recoveries = np.flatnonzero(np.diff(beyond) > _STEPS_TO_RECOVER)
    first = int(beyond[recoveries[-1] + 1 if len(recoveries) else 0])
    return Divergence("blow-up", first + 1, tensor, float(online[first - 1]) if first else None)


def _overflow_within_step(before: OnlineLearner, outputs: Tensor, loss: float, log: StepLog) -> str | None:
    """Return the first value that a step computed on its way to the new state, and that was not finite."""
    inference = before.inference()
    if inference and (name := _first_not_finite(float_tensors(inference.code))):
        return f"the task code {name!r}"
    if not are_usable(before.model.loss, outputs):
        return _OUTPUTS
    if not math.isfinite(loss):
        return "the loss"
    if not all(norms.isfinite().all() for norms in log.norms):
        return "the meta gradient"
    return None


def _first_overflow(learner: StreamLearner) -> str:
    """Return the first tensor of a learner's state that is not finite."""
    if isinstance(learner, CustomLearner):
        return _first_overflow_of_custom_learner(learner)
    assert isinstance(learner, OnlineLearner)
    if key := _first_not_finite(learner.state):
        state, layout = learner.state[key], learner.meta_model.layout
        part = _first_not_finite(layout.unflatten(state)) if state.shape == (layout.size,) else None
        return f"the rule's {key!r}" + (f" for {part!r}" if part else "")
    if name := _first_not_finite(learner.buffers):
        return f"the buffer {name!r}"
    return "the fast weights"  # C-MAML has no other state.


def _first_overflow_of_custom_learner(learner: CustomLearner) -> str:
    """Look at the network first, and for NaN before infinity, which may be a mask or the start of a running minimum."""
    if name := _first_not_finite(dict(learner.model.network.named_parameters())):
        return f"the network's {name!r}"
    numbers = numbers_in(learner.learner)
    name = next((name for name, tensor in numbers.items() if tensor.isnan().any()), None) or _first_not_finite(numbers)
    return f"the attribute {name!r}" if name else _OUTPUTS


def _largest_tensor(learner: StreamLearner) -> str:
    """Return the tensor that a blow-up is in: the task code if inference raises the loss, and otherwise a weight."""
    inference = learner.inference() if isinstance(learner, OnlineLearner) else None
    if inference is None:
        return _OUTPUTS
    changes = inference.changes()
    if changes and not inference.loss(inference.code) <= inference.loss(inference.initial_code):
        return f"the task code {_largest(changes)!r}"
    return f"the meta parameter {_largest(inference.meta)!r}"


def _largest(tensors: Params) -> str:
    return max(tensors, key=lambda name: float(tensors[name].detach().abs().nan_to_num(math.inf).max()))


def _first_not_finite(tensors: Params) -> str | None:
    return next((name for name, value in tensors.items() if not value.isfinite().all()), None)
