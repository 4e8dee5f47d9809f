"""What a learner costs: the time of one step, and the size of what it carries from step to step."""

from dataclasses import dataclass

from tacl.core.snapshot import Snapshot
from tacl.learners.base import StreamLearner
from tacl.learners.online import OnlineLearner
from tacl.memory import Reservoir

_WARM_UP_STEPS = 20  # They compile the step, and fill a replay memory far enough for a draw.


@dataclass
class StepTimer:
    """The mean time of a run's steps, without the first few that a process takes.

    Attributes:
        warm_up: The number of steps that are still to be left out.
        steps: The number of steps that were timed.
        seconds: Their total time.
        latest: The time of the latest step, even during the warm-up.
    """

    warm_up: int
    steps: int = 0
    seconds: float = 0.0
    latest: float = 0.0

    @classmethod
    def for_run(cls, steps: int) -> "StepTimer":
        """Return a timer that leaves out at most half of a run's steps."""
        return cls(warm_up=min(_WARM_UP_STEPS, steps // 2))

    def add(self, seconds: float) -> None:
        self.latest = seconds
        if self.warm_up:
            self.warm_up -= 1
        else:
            self.steps += 1
            self.seconds += seconds

    @property
    def mean(self) -> float | None:
        return self.seconds / self.steps if self.steps else None


def state_bytes(learner: StreamLearner, started: Snapshot) -> int:
    """Return the size of all that learning has changed: weights, optimizer state, stored examples and the context.

    Args:
        learner: The learner at the end of its stream.
        started: Its user code's objects before the first step.
    """
    size = learner.user_state.snapshot().bytes_changed_since(started)
    if isinstance(learner, OnlineLearner):
        # A learner that takes training steps on a context never reads the previous batch.
        unread = ("steps", "context/") if learner.traits.context_steps else ("steps",)
        size += sum(getattr(part, "nbytes", 0) for example in learner.reservoir.examples for part in example)
        rest = learner.clone()
        rest.reservoir = Reservoir()  # Saving it would copy every example.
        size += sum(tensor.nbytes for name, tensor in rest.tensors().items() if not name.startswith(unread))
    return size
