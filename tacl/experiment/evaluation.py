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

RELEARNING_STEPS = 10
_RELEARNING_EXAMPLES = 1000
_EXAMPLES_PER_PASS = 1000
_CURVE_POINTS = 100
_EARLY_TASK = 2  # Figure 3 shows the third task

Moment = Literal["learned", "end", "online"]


class Score(NamedTuple):
    """`score` is None where the predictions were not finite."""

    task: int
    moment: Moment
    adapted: bool
    score: float | None


class Fit(NamedTuple):
    """A task's held-out points in the order of x, with the learner's predictions."""

    task: int
    x: list[float]
    y: list[float]
    predicted: list[float | None]


def finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Evaluator:
    problem: Problem
    seed: int
    context_size: int
    heartbeat: Callable[[], None]

    def score(self, learner: StreamLearner, task: int, adapted: bool) -> float | None:
        """With or without the steps on a context batch."""
        return self._score(self._predictor(learner, task, adapted), self.problem.tasks[task].held_out)

    def relearning_curve(self, learner: StreamLearner) -> list[float | None]:
        """Figure 5: a copy of the learner meets all tasks again, and is scored before each batch."""
        learner, curve = learner.clone(), []
        for index, task in enumerate(self.problem.tasks):
            learner = learner.for_task(index)
            held_out = task.held_out.take(slice(None, None, math.ceil(len(task.held_out.y) / _RELEARNING_EXAMPLES)))
            for batch in islice(batches(self.problem, index, self.seed, purpose="replay"), RELEARNING_STEPS):
                curve.append(self._score(learner.predict, held_out))
                learner.learn(batch)
        return curve

    def fits(self, learner: StreamLearner, adapted: bool) -> list[Fit]:
        """Figure 3: the predictions on an early task and on the last, where inputs and targets are single numbers."""
        example, last = self.problem.tasks[0].held_out.take(slice(1)), len(self.problem.tasks) - 1
        if self.problem.loss != "mse" or example.x.numel() != 1 or example.y.numel() != 1:
            return []
        result = []
        for task in sorted({_EARLY_TASK if last > _EARLY_TASK else 0, last}):
            held_out = self.problem.tasks[task].held_out
            x, y = held_out.take(held_out.x.flatten().argsort()[:: math.ceil(len(held_out.y) / _CURVE_POINTS)])
            predicted = self._predictor(learner, task, adapted)(x).flatten().tolist()
            self.heartbeat()
            result.append(Fit(task, x.flatten().tolist(), y.flatten().tolist(), list(map(finite_or_none, predicted))))
        return result

    def _predictor(self, learner: StreamLearner, task: int, adapted: bool) -> Predictor:
        context = context_batch(self.problem, task, self.seed, self.context_size) if adapted else None
        return learner.for_task(task).recall(context)

    def _score(self, predict: Predictor, examples: Batch | RearrangedBatch) -> float | None:
        outputs = []
        for row in range(0, len(examples.y), _EXAMPLES_PER_PASS):
            outputs.append(predict(examples.take(slice(row, row + _EXAMPLES_PER_PASS)).x))
            self.heartbeat()
        return finite_or_none(float(self.problem.metric.score(torch.cat(outputs), examples.y)))
