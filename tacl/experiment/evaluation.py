"""Measurements of a learner on held-out data. None of them changes the learner or its randomness."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from tacl.benchmarks.base import Problem, RearrangedBatch
from tacl.core import InputError, Tensor, torch
from tacl.experiment.stream import batches, context_batch
from tacl.learners import input_checks
from tacl.learners.base import StreamLearner
from tacl.model import Batch, Predictor

RELEARNING_STEPS = 10  # for each task
_MAX_RELEARNING_EXAMPLES = 1000  # held-out examples behind each point of the relearning curve
_EXAMPLES_PER_PASS = 1000  # bounds the memory of a forward pass
_MAX_FIT_POINTS = 100
_ROWS_TO_COMPARE = 16  # on which user code must predict the same before and after an evaluation
_EARLY_TASK = 2  # He et al., Figure 3, shows the third task

# When a task was scored: right after it was learned, at the end of the stream, or online for data with no tasks.
Moment = Literal["learned", "end", "online"]


class Score(NamedTuple):
    """One task's score at one moment of a run.

    Attributes:
        task: The task's index.
        moment: When the task was scored.
        adapted: Whether the learner was first given a context batch of the task.
        score: The value of the metric, or None if the predictions were not finite.
    """

    task: int
    moment: Moment
    adapted: bool
    score: float | None


class Fit(NamedTuple):
    """A learner's predictions on the held-out points of a one-dimensional regression task, sorted by x.

    A prediction is None where it was not finite.
    """

    task: int
    x: list[float]
    y: list[float]
    predicted: list[float | None]


def finite_or_none(value: float) -> float | None:
    """Return `value`, or None if it is infinite or NaN, which JSON can't store."""
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Evaluator:
    """Scores learners on the held-out data of a problem's tasks.

    Attributes:
        problem: The tasks and the metric.
        seed: The run's seed, which selects the context batches and the batches for relearning.
        context_size: The number of training examples in a context batch.
        heartbeat: Called after each forward pass, to show that a long evaluation is making progress.
    """

    problem: Problem
    seed: int
    context_size: int
    heartbeat: Callable[[], None]

    def score(self, learner: StreamLearner, task: int, adapted: bool) -> float | None:
        """Return the score on `task`, or None if it is not finite. If `adapted`, the learner gets a context batch."""
        with self._predictor(learner, task, adapted) as predict:
            return self._score(predict, self.problem.tasks[task].held_out)

    def predicts_finitely(self, learner: StreamLearner) -> bool:
        """Return whether the default metric has a finite score on every task, with a context batch and without."""
        by_default = replace(self, problem=replace(self.problem, chosen_metric=None))
        tasks = range(len(self.problem.tasks))
        return all(by_default.score(learner, task, adapted) is not None for task in tasks for adapted in (False, True))

    def check_outputs(self, outputs: Tensor, y: Tensor) -> None:
        """Raise an InputError unless a learner's outputs have the shape of predictions for the targets `y`."""
        input_checks.check_outputs(outputs, y, self._classes)

    def relearning_curve(self, learner: StreamLearner) -> list[float | None]:
        """Return how quickly the learner relearns its tasks (He et al., Figure 5).

        A clone of the learner trains on each task again, in order, for `RELEARNING_STEPS` batches. The curve is its
        held-out score before each of those batches.
        """
        learner = learner.clone()
        curve = []
        with learner.user_state.preserved():
            for index, task in enumerate(self.problem.tasks):
                learner = learner.for_task(index)
                stride = math.ceil(len(task.held_out.y) / _MAX_RELEARNING_EXAMPLES)
                held_out = task.held_out.take(slice(None, None, stride))
                for batch in islice(batches(self.problem, index, self.seed, purpose="replay"), RELEARNING_STEPS):
                    curve.append(self._score(learner.preview, held_out))
                    learner.learn(batch)
        return curve

    def fits(self, learner: StreamLearner, adapted: bool) -> list[Fit]:
        """Return the predictions on an early task and on the last task, for plotting (He et al., Figure 3).

        The list is empty unless the problem is a regression from one number to one number.
        """
        example = self.problem.tasks[0].held_out.take(slice(1))
        if self.problem.loss != "mse" or example.x.numel() != 1 or example.y.numel() != 1:
            return []
        last_task = len(self.problem.tasks) - 1
        early_task = _EARLY_TASK if last_task > _EARLY_TASK else 0
        return [self._fit(learner, task, adapted) for task in sorted({early_task, last_task})]

    def _fit(self, learner: StreamLearner, task: int, adapted: bool) -> Fit:
        held_out = self.problem.tasks[task].held_out
        stride = math.ceil(len(held_out.y) / _MAX_FIT_POINTS)
        x, y = held_out.take(held_out.x.flatten().argsort()[::stride])
        with self._predictor(learner, task, adapted) as predict:
            predicted = predict(x).flatten().tolist()
        self.heartbeat()
        return Fit(task, x.flatten().tolist(), y.flatten().tolist(), [finite_or_none(value) for value in predicted])

    @contextmanager
    def _predictor(self, learner: StreamLearner, task: int, adapted: bool) -> Iterator[Predictor]:
        """Yield the learner's predictor for `task`. What user code learns from the context is undone afterwards."""
        learner = learner.for_task(task).clone()
        context = context_batch(self.problem, task, self.seed, self.context_size) if adapted else None
        with _checking_for_traces(learner, context), learner.user_state.preserved():
            yield learner.recall(context)

    def _score(self, predict: Predictor, examples: Batch | RearrangedBatch) -> float | None:
        """Return the score of `predict` on `examples`, which it is given in chunks."""
        outputs = []
        for start in range(0, len(examples.y), _EXAMPLES_PER_PASS):
            x, y = examples.take(slice(start, start + _EXAMPLES_PER_PASS))
            outputs.append(predict(x))
            self.check_outputs(outputs[-1], y)
            self.heartbeat()
        return finite_or_none(float(self.problem.metric.score(torch.cat(outputs), examples.y)))

    @cached_property
    def _classes(self) -> int | None:
        """The number of classes in the data, or None for a regression."""
        return None if self.problem.loss == "mse" else len(self.problem.class_counts())


@contextmanager
def _checking_for_traces(learner: StreamLearner, context: Batch | None) -> Iterator[None]:
    """Raise an InputError if user code predicts differently on `context` after a `with` block than before it.

    This catches the state that no snapshot reaches.
    """
    if context is None or not learner.user_state:
        yield
        return
    x = context.x[:_ROWS_TO_COMPARE]
    before = learner.preview(x)
    yield
    after = learner.preview(x)
    if before.shape != after.shape or not torch.allclose(before, after, rtol=1e-3, atol=1e-5, equal_nan=True):
        raise InputError(
            "The learner predicts differently after an evaluation than before it, so its score would be wrong. It may "
            "keep what it learns in a file, in another process or in an object that can't be pickled: keep that in "
            "its attributes. Or it may make a random generator without a seed: draw from `rng` instead."
        )
