"""What a checkpoint and a saved learner hold of a run: the learner's state, and the files that it has read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tacl.catalog.learner_file import serialize
from tacl.core import InputError, Values, describe_error
from tacl.core.snapshot import Snapshot
from tacl.experiment.setup import Experiment
from tacl.learners.base import StreamLearner
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.online import OnlineLearner
from tacl.learners.restoring_check import check_restoring
from tacl.model import Params

FileStates = dict[str, list[int] | None]  # By path, a file's size and date, or None if it is missing.


@dataclass(frozen=True)
class LearnerSaver:
    """Turns the learner of one run into tensors or a file.

    Attributes:
        experiment: The run's description.
        started: The learner's user code as it was before the first step.
        warn: Is told why, if a custom learner's `state_dict` can't be used.
    """

    experiment: Experiment
    started: Snapshot
    warn: Callable[[str], None]

    def tensors(self, learner: StreamLearner) -> Params | None:
        """Return the state from which the learner would resume exactly, or None if there is none.

        There is none for a custom learner without a complete `state_dict`, nor once a custom part of any other learner
        has changed state that is not among the tensors.
        """
        if not isinstance(learner, CustomLearner):
            return None if self.started.has_changed() else learner.tensors()
        if not self.experiment.method.can_be_saved:
            return None
        try:
            tensors = learner.tensors()
            check_restoring(learner, tensors, partial(self._restarted, learner))
        except Exception as error:  # The score does not depend on it, so the run goes on.
            self.warn(f"It is neither checkpointed nor saved. {describe_error(error)}")
            return None
        return tensors

    def file(self, learner: StreamLearner, raw_form: Values | None) -> bytes | None:
        """Return the learner as a file for `tacl.Learner.load`, or None if that can't load this learner."""
        method, values = self.experiment.method, self.experiment.values
        if isinstance(learner, OnlineLearner) and method.can_be_saved:
            return serialize(
                learner, method, values, dict.fromkeys(learner.compiled_batch_sizes, learner.steps), raw_form
            )
        if isinstance(learner, CustomLearner) and self.tensors(learner):
            return serialize(learner, method, values, {}, raw_form)
        return None

    def _restarted(self, learner: CustomLearner) -> CustomLearner:
        self.started.restore()
        return learner.clone()


def file_states(files: Iterable[Path]) -> FileStates:
    """Return what a checkpoint notes of the files that its run has read."""
    return {str(file): _size_and_date(file) for file in files}


def check_unchanged(states: FileStates) -> None:
    """Raise an InputError if a file differs from its entry in `states`."""
    for file, size_and_date in states.items():
        if _size_and_date(Path(file)) != size_and_date:
            raise InputError(f"{file} has changed since the checkpoint was written.")


def _size_and_date(file: Path) -> list[int] | None:
    if not file.exists():
        return None
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]
