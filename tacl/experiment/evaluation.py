"""Measurements of a learner on held-out data. None of them changes the learner or its randomness."""

import math
from itertools import islice
from typing import Literal, NamedTuple

from tacl.benchmarks.base import Problem
from tacl.core import Batch, Predictor, score, torch
from tacl.experiment.stream import batches, context_batch
from tacl.learners.online import StreamLearner

REPLAY_STEPS = 10
_REPLAY_EXAMPLES = 1000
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


def score_task(learner: StreamLearner, problem: Problem, task: int, moment: Moment, seed: int) -> list[Score]:
    """The score with and without the steps on a context batch."""
    told, held_out = learner.told(task), problem.tasks[task].held_out
    return [
        Score(task, moment, context is not None, _score(problem, told.recall(context), held_out))
        for context in (context_batch(problem, task, seed), None)
    ]


def replay(learner: StreamLearner, problem: Problem, seed: int) -> list[float | None]:
    """Figure 5: a copy of the learner meets all tasks again, and is scored before each batch."""
    learner, curve = learner.clone(), []
    for index, task in enumerate(problem.tasks):
        learner = learner.told(index)
        held_out = task.held_out.take(slice(None, None, math.ceil(len(task.held_out.y) / _REPLAY_EXAMPLES)))
        for batch in islice(batches(problem, index, seed, purpose="replay"), REPLAY_STEPS):
            curve.append(_score(problem, learner.predict, held_out))
            learner.learn(batch)
    return curve


def fits(learner: StreamLearner, problem: Problem, seed: int) -> list[Fit]:
    """Figure 3: the predictions on an early task and on the last, where inputs and targets are single numbers."""
    example = problem.tasks[0].held_out
    if problem.loss != "mse" or example.x[0].numel() != 1 or example.y[0].numel() != 1:
        return []
    last = len(problem.tasks) - 1
    result = []
    for task in sorted({_EARLY_TASK if last > _EARLY_TASK else 0, last}):
        held_out = problem.tasks[task].held_out
        x, y = held_out.take(held_out.x.flatten().argsort()[:: math.ceil(len(held_out.y) / _CURVE_POINTS)])
        predicted = learner.told(task).recall(context_batch(problem, task, seed))(x).flatten().tolist()
        result.append(Fit(task, x.flatten().tolist(), y.flatten().tolist(), [finite_or_none(p) for p in predicted]))
    return result


def _score(problem: Problem, predict: Predictor, examples: Batch) -> float | None:
    output = torch.cat([predict(x) for x in examples.x.split(_EXAMPLES_PER_PASS)])
    return finite_or_none(float(score(problem.loss, output, examples.y)))
