"""Measurements of a learner on held-out data. None of them changes the learner or its randomness."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from tacl.benchmarks.base import Problem, RearrangedBatch
from tacl.core import torch
from tacl.experiment.stream import batches, context_batch
from tacl.learners.online import StreamLearner
from tacl.model import Batch, Predictor

RELEARNING_STEPS = 10  # for each task
_MAX_RELEARNING_EXAMPLES = 1000  # held-out examples behind each point of the relearning curve
_EXAMPLES_PER_PASS = 1000  # bounds the memory of a forward pass
_MAX_FIT_POINTS = 100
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
        return self._score(self._predictor(learner, task, adapted), self.problem.tasks[task].held_out)

    def relearning_curve(self, learner: StreamLearner) -> list[float | None]:
        """Return how quickly the learner relearns its tasks (He et al., Figure 5).

        A copy of the learner trains on each task again, in order, for `RELEARNING_STEPS` batches. The curve is its
        held-out score before each of those batches.
        """
        learner = learner.clone()
        curve = []
        for index, task in enumerate(self.problem.tasks):
            learner = learner.for_task(index)
            stride = math.ceil(len(task.held_out.y) / _MAX_RELEARNING_EXAMPLES)
            held_out = task.held_out.take(slice(None, None, stride))
            for batch in islice(batches(self.problem, index, self.seed, purpose="replay"), RELEARNING_STEPS):
                curve.append(self._score(learner.predict, held_out))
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
        predicted = self._predictor(learner, task, adapted)(x).flatten().tolist()
        self.heartbeat()
        return Fit(task, x.flatten().tolist(), y.flatten().tolist(), [finite_or_none(value) for value in predicted])

    def _predictor(self, learner: StreamLearner, task: int, adapted: bool) -> Predictor:
        context = context_batch(self.problem, task, self.seed, self.context_size) if adapted else None
        return learner.for_task(task).recall(context)

    def _score(self, predict: Predictor, examples: Batch | RearrangedBatch) -> float | None:
        """Return the score of `predict` on `examples`, which it is given in chunks."""
        outputs = []
        for start in range(0, len(examples.y), _EXAMPLES_PER_PASS):
            outputs.append(predict(examples.take(slice(start, start + _EXAMPLES_PER_PASS)).x))
            self.heartbeat()
        return finite_or_none(float(self.problem.metric.score(torch.cat(outputs), examples.y)))
