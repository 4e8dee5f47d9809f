"""Samples a learner's diagnostics along the stream, as often as a small share of the run's time allows.

Diagnostics never change the learner, so the clock may decide when they are sampled without affecting any score.
"""

import math
import time
from collections.abc import Callable

from tacl.core import InputError, describe_error
from tacl.learners.base import StepLog, StreamLearner
from tacl.learners.diagnostics import MAX_DIAGNOSTICS, read_diagnostics

_SHARE_OF_TIME = 0.035
_MIN_STRIDE = 10  # steps
_MIN_SAMPLES = 3  # even if they take more than their share
_SIGNIFICANT_DIGITS = 5

Curves = dict[str, list[float | None]]


class DiagnosticsLog:
    """The diagnostics of one run so far.

    Samples are taken at the multiples of a stride, and after the last step. The stride is doubled until the samples
    take no more than their share of the time. So the runs of a learner share most of their steps.

    Args:
        total_steps: The length of the run, with any pretraining.
        last_step: The number of its last step.
        most_samples: The number of samples if they cost nothing.
        warn: Is told why, if a learner's diagnostics fail. The run goes on without that sample.
        clock: Times the samples.

    Attributes:
        steps: The step after which each sample was taken.
        curves: For each name, its value in each sample. None marks one that was missing or not finite.
    """

    def __init__(
        self,
        total_steps: int,
        last_step: int,
        most_samples: int,
        warn: Callable[[str], None],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.steps: list[int] = []
        self.curves: Curves = {}
        self._last_step = last_step
        self._min_stride = max(_MIN_STRIDE, math.ceil(total_steps / most_samples))
        self._max_stride = total_steps / _MIN_SAMPLES
        self._stride = self._min_stride
        self._latest_seconds = 0.0
        self._warn = warn
        self._clock = clock
        self._step_log = StepLog()

    def log_for(self, step: int) -> StepLog:
        """Return the log for the learner to write to in the step that is about to be taken."""
        self._step_log.steps += 1
        self._step_log.is_sampled = step % self._stride == 0 or step == self._last_step
        return self._step_log

    @property
    def is_due(self) -> bool:
        """Whether a sample is due after the step that has just been taken."""
        return self._step_log.is_sampled

    def sample(self, step: int, learner: StreamLearner, seconds_per_step: float) -> None:
        """Record the learner's diagnostics, and adjust the stride to the time that this took."""
        started = self._clock()
        try:
            values, mistakes = read_diagnostics(learner, self._step_log)
            self._record(step, values)
        except Exception as error:  # Hours of training must not be lost to a mistake in a curve.
            mistakes = [describe_error(error)]
        for mistake in mistakes:
            self._warn(f"Some of its diagnostics could not be recorded. {mistake}")
        self._step_log = StepLog()

        # One slow sample, such as the first with its imports, must not thin out the rest.
        earlier_seconds, self._latest_seconds = self._latest_seconds, self._clock() - started
        seconds = min(earlier_seconds, self._latest_seconds)
        self._stride = self._min_stride
        while seconds > _SHARE_OF_TIME * self._stride * seconds_per_step and 2 * self._stride <= self._max_stride:
            self._stride *= 2

    def _record(self, step: int, values: dict[str, float]) -> None:
        if len(values.keys() | self.curves.keys()) > MAX_DIAGNOSTICS:
            raise InputError(f"A run keeps at most {MAX_DIAGNOSTICS} diagnostics. Use the same names at every call.")
        if not values:
            return
        for name in values:
            self.curves.setdefault(name, [None] * len(self.steps))
        for name, curve in self.curves.items():
            value = values.get(name, math.nan)
            curve.append(float(f"{value:.{_SIGNIFICANT_DIGITS}g}") if math.isfinite(value) else None)
        self.steps.append(step)
