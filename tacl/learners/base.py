"""The interface through which a run trains, evaluates and watches any learner."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from tacl.core import Tensor
from tacl.core.step_path import StepPathLog
from tacl.learners.user_state import UserState
from tacl.model import Batch, Params, Predictor


@dataclass
class StepLog:
    """What has happened in the steps since the diagnostics were last sampled.

    Attributes:
        steps: The number of those steps.
        is_sampled: Whether the diagnostics are sampled right after the present step. Without clipping, the
            gradient's norm is computed only then.
        norms: The norms of their meta gradients, before clipping.
        boundaries: How many task boundaries the learner has detected in them.
    """

    steps: int = 0
    is_sampled: bool = False
    norms: list[Tensor] = field(default_factory=list)
    boundaries: int = 0


class StreamLearner(Protocol):
    """The interface through which a run trains and evaluates a learner.

    Attributes:
        user_state: The objects of user code in the learner. No copy of them can be trusted, so `recall` and `clone`
            share them. Call those within `user_state.preserved()`.
        path_log: How its steps are computed. That of a custom learner stays empty.
    """

    user_state: UserState
    path_log: StepPathLog

    def predict(self, x: Tensor) -> Tensor:
        """Return the outputs on the current task for the inputs `x` of the batch that is learned next."""

    def preview(self, x: Tensor) -> Tensor:
        """Return the outputs on the current task for any inputs `x`, leaving even `user_state` unchanged."""

    def learn(self, batch: Batch, log: StepLog | None = None) -> None:
        """Learn from the next batch of the stream, and note in `log` what `diagnostics` needs to know of the step."""

    def end_pretraining(self) -> None:
        """Drop the examples of the pretraining tasks, and keep what was learned from them."""

    def recall(self, context: Batch | None) -> Predictor:
        """Return a predictor for the task that `context` comes from, changing nothing but `user_state`.

        With no context, the predictor takes no adaptation steps.
        """

    def for_task(self, task: int) -> Self:
        """Return a learner that uses the output head of `task`. Task-agnostic learners return `self`."""

    def clone(self) -> Self:
        """Return a copy that can learn without affecting this learner, except through `user_state`."""

    def is_finite(self) -> bool:
        """Return False if the learner has diverged to infinity or NaN."""

    def diagnostics(self, log: StepLog) -> dict[str, Any]:
        """Return numbers that describe the present state, and the steps in `log`. It may change `user_state`."""

    def tensors(self) -> Params:
        """Return everything that changes during learning, by name, in the form that `restore` takes."""

    def restore(self, tensors: Params) -> None:
        """Load the state that `tensors()` returned, onto this learner's device."""
