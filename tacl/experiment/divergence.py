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

from tacl.benchmarks.base import Problem
from tacl.core import example_losses
from tacl.experiment import diverged_tensor
from tacl.learners.base import StepLog, StreamLearner
from tacl.learners.online import OnlineLearner
from tacl.model import Batch

# Reading a value from a GPU makes the host wait for it, so there a run checks for divergence only this often.
STEPS_PER_GPU_CHECK = 50
_STEPS_TO_RECOVER = 20  # An error that stays below the limit for this long has recovered.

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


class _Repetition(NamedTuple):
    """Some steps that were taken again: the learner after them, the error before each, and any overflow in them."""

    learner: StreamLearner
    errors: list[float]
    overflow: Divergence | None


class DivergenceTracer:
    """Finds where a run began to diverge by repeating steps, so that a run which doesn't diverge pays nothing for it.

    The steps are repeated from a recent copy of the learner where that is enough, and otherwise from the first step. A
    copy of an `OnlineLearner` costs only the memory of its state. A custom learner can't be copied cheaply.

    Args:
        problem: Gives the loss and the metric.
        first_step: The run's step count before its first batch, which is negative with pretraining.
        restarted_learner: Returns the learner from before that batch, and takes any user code back there too.
        batches_from: The run's stream.
        heartbeat: Called after each repeated step.
    """

    def __init__(
        self,
        problem: Problem,
        first_step: int,
        restarted_learner: Callable[[], StreamLearner],
        batches_from: BatchesFrom,
        heartbeat: Callable[[], None],
    ) -> None:
        self._problem = problem
        self._limit = problem.metric.divergence_limit
        self._first_step = first_step
        self._restarted_learner = restarted_learner
        self._batches_from = batches_from
        self._heartbeat = heartbeat
        self._copies: deque[tuple[int, OnlineLearner]] = deque(maxlen=2)  # The older one has the last finite loss.

    def note(self, step: int, learner: StreamLearner) -> None:
        """Keep a copy of a learner that is finite after `step`, if one is due."""
        if isinstance(learner, OnlineLearner) and (step % STEPS_PER_GPU_CHECK == 0 or not self._copies):
            self._copies.append((step, learner.clone()))

    def trace_overflow(self, learner: StreamLearner, step: int, loss_before: float | None) -> Divergence:
        """Return the start of the overflow that was noticed in `learner` after `step`.

        Args:
            learner: The learner that is not finite.
            step: The run's last step.
            loss_before: The last finite loss, if the run has predicted and checked at every step. Otherwise None.
        """
        found = None
        with learner.user_state.preserved():
            if self._copies:
                found = self._repeat(*self._copies[0], until=step).overflow
            if found is None and loss_before is None:
                found = self._repeat_from_start(until=step).overflow
        return found or Divergence("overflow", step, diverged_tensor.overflow_in_state(learner), loss_before)

    def trace_score(self, learner: StreamLearner, step: int, online: np.ndarray, is_online: bool) -> Divergence:
        """Return the start of the divergence of a run that reached its end, and whose score is not usable.

        Args:
            learner: The learner at the end of the stream.
            step: The last step.
            online: The online score of each step of the stream. Empty if not measured.
            is_online: Whether the run's score is the online one, which a passing peak can spoil.
        """
        with learner.user_state.preserved():
            unscored = self._repeat_from_start(until=step - len(online))
            found = unscored.overflow
            if found is None and math.isfinite(self._limit):
                found = self._blow_up(np.concatenate([unscored.errors, online]), is_online)
        return found or Divergence("evaluation", step, diverged_tensor.OUTPUTS)

    def _blow_up(self, errors: np.ndarray, is_online: bool) -> Divergence | None:
        """Return where the errors of all the run's steps passed the limit for the last time, unless they recovered."""
        beyond = np.flatnonzero(~(errors <= self._limit))
        if len(beyond) == 0 or (not is_online and len(errors) - beyond[-1] > _STEPS_TO_RECOVER):
            return None
        recoveries = np.flatnonzero(np.diff(beyond) > _STEPS_TO_RECOVER)
        steps_before = int(beyond[recoveries[-1] + 1 if len(recoveries) else 0])
        step = self._first_step + steps_before + 1
        if steps_before == 0:
            return Divergence("blow-up", step, diverged_tensor.OUTPUTS)

        # A step predicts before it learns, so the weights to blame are those that the step before it has left.
        learner = self._repeat_from_start(until=step - 2).learner
        earlier_weights = diverged_tensor.weights_of(learner)
        learner = self._repeat(step - 2, learner, until=step - 1).learner
        tensor = diverged_tensor.blown_up(learner, earlier_weights, self._problem.metric)
        return Divergence("blow-up", step, tensor, float(errors[steps_before - 1]))

    def _repeat_from_start(self, until: int) -> _Repetition:
        return self._repeat(self._first_step, self._restarted_learner(), until)

    def _repeat(self, start: int, learner: StreamLearner, until: int) -> _Repetition:
        """Take the steps after `start` up to `until` again, with a prediction before each. Stop at an overflow."""
        errors = []
        last_loss = None
        for step, (task, batch) in zip(range(start + 1, until + 1), self._batches_from(start), strict=False):
            before = learner.for_task(task)
            outputs = before.preview(batch.x).detach()
            loss = float(example_losses(self._problem.loss, outputs, batch.y).mean())
            if math.isfinite(loss):
                last_loss = loss
            if math.isfinite(self._limit):
                errors.append(float(self._problem.metric.score(outputs, batch.y)))

            learner, log = before.clone(), StepLog(is_sampled=True)
            learner.learn(batch, log)
            self._heartbeat()
            if not learner.is_finite():
                tensor = diverged_tensor.overflow_within_step(before, outputs, loss, log)
                tensor = tensor or diverged_tensor.overflow_in_state(learner)
                return _Repetition(learner, errors, Divergence("overflow", step, tensor, last_loss))
            if step == 0:
                learner.end_pretraining()
        return _Repetition(learner, errors, overflow=None)
