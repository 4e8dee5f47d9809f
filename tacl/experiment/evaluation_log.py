"""Decides which evaluations a run makes, records their results, and averages them into the run's score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal

import numpy as np

from tacl.experiment.evaluation import Evaluator, Moment, Score
from tacl.experiment.schedule import Schedule
from tacl.learners.base import StreamLearner

ScoreName = Literal["adapted", "unadapted", "online", "anytime"]
SCORE_DESCRIPTIONS: dict[ScoreName, str] = {
    "adapted": "at the end of the stream, given a context batch of each task",
    "unadapted": "at the end of the stream, with no context",
    "online": "online, on examples that it has not learned from, averaged over the steps",
    "anytime": "on the tasks seen so far, with no context, averaged along the stream",
}

_MAX_TASKS_FOR_FULL_MATRIX = 50  # the matrix takes a number of evaluations that is quadratic in the tasks

_ScoreTask = Callable[[int, bool], float | None]  # from a task, and whether to give a context batch, to the score


@dataclass
class EvaluationLog:
    """The held-out scores of one run so far.

    Attributes:
        name: The kind of score that the run is judged by.
        full_evaluation: Whether to measure everything that a report shows. If False, as in a search, only what is
            stored for this kind of score is measured.
        evaluator: Makes the measurements.
        schedule: Gives the evaluation points, of which there is one for each task.
        scores: Each task's scores right after it was learned, and at the end of the stream.
        matrix: Rows of all tasks' scores, with a context batch only if `name` is "adapted". The full matrix has one
            row from before the stream and one for each evaluation point. Where that is not measured, the "anytime"
            score still has a row for each evaluation point, with None for the tasks not seen yet.
    """

    name: ScoreName
    full_evaluation: bool
    evaluator: Evaluator
    schedule: Schedule
    scores: list[Score] = field(default_factory=list)
    matrix: list[list[float | None]] = field(default_factory=list)

    @property
    def adapted(self) -> bool:
        """Whether the run's score gives the learner a context batch of each task."""
        return self.name == "adapted"

    @property
    def needs_online(self) -> bool:
        """Whether the run must score a prediction at each step, before it learns the batch."""
        return self.full_evaluation or self.name in ("adapted", "online")

    def evaluate_before_stream(self, learner: StreamLearner) -> None:
        """Record the untrained learner's scores as the first row of the full matrix, if the run measures that."""
        if self._records_full_matrix:
            with learner.user_state.sharing_one_snapshot():
                self.matrix.append([self.evaluator.score(learner, task, self.adapted) for task in self._tasks])

    def evaluate_at_point(self, learner: StreamLearner, index: int) -> None:
        """Make and record the evaluations that are due at evaluation point `index`."""
        # `scores` and `matrix` overlap, and the cache keeps a task from being evaluated twice.
        score_task = cache(partial(self.evaluator.score, learner))
        with learner.user_state.sharing_one_snapshot():
            if self._has_all_task_scores and self.schedule.is_sequential:
                self._record_scores("learned", [index], score_task)
            if index == self._tasks[-1]:
                self._record_scores("end", self._tasks, score_task)
            if self._records_full_matrix:
                self._record_matrix_row(self._tasks, score_task)
            elif self.name == "anytime":
                self._record_matrix_row(self.schedule.evaluation_points[index].seen_tasks, score_task)

    @property
    def has_full_matrix(self) -> bool:
        """Whether `matrix` has every task's score after each task, and a further row from before the stream."""
        return len(self.matrix) > len(self._tasks)

    def means(self, online: np.ndarray) -> dict[ScoreName, float]:
        """Return the value of each kind of score that was measured, given the online score of each step.

        A value is NaN if any prediction behind it was not finite.
        """
        to_average: dict[ScoreName, list[float | None]] = {
            "adapted": [row.score for row in self.scores if row.moment == "end" and row.adapted],
            "unadapted": [row.score for row in self.scores if row.moment == "end" and not row.adapted],
            "online": [self._online_mean(online)] if self.needs_online else [],
        }
        if self.matrix and not self.adapted:
            rows = self.matrix[-len(self._tasks) :]  # without the row from before the stream
            to_average["anytime"] = [
                np.array(row, dtype=float)[point.seen_tasks].mean()
                for row, point in zip(rows, self.schedule.evaluation_points, strict=True)
            ]
        return {name: float(np.array(values, dtype=float).mean()) for name, values in to_average.items() if values}

    def _online_mean(self, online: np.ndarray) -> float:
        """Return the run's online score, given that of each step."""
        problem = self.evaluator.problem
        if problem.has_tasks:
            return float(online.mean())
        # Data with no tasks is scored on its last part, which the search has not seen. Its last batch may be short.
        rows = len(problem.tasks[-1].train.y)
        batch_sizes = np.diff([*range(0, rows, problem.batch_size), rows])
        return float(np.average(online[-len(batch_sizes) :], weights=batch_sizes))

    def _record_scores(self, moment: Moment, tasks: Sequence[int], score_task: _ScoreTask) -> None:
        """Add the scores of `tasks` to `scores`, with and without a context batch as far as the run needs them."""
        for task in tasks:
            if self._has_all_task_scores:
                self.scores.append(Score(task, moment, True, score_task(task, True)))
            if self._has_all_task_scores or self.name == "unadapted":
                self.scores.append(Score(task, moment, False, score_task(task, False)))

    def _record_matrix_row(self, tasks: Sequence[int], score_task: _ScoreTask) -> None:
        """Add a row to `matrix` with the scores of `tasks`, and None for all other tasks."""
        self.matrix.append([score_task(task, self.adapted) if task in tasks else None for task in self._tasks])

    @property
    def _has_all_task_scores(self) -> bool:
        """Whether tasks are scored both with and without a context batch, and also right after they are learned."""
        return self.full_evaluation or self.adapted

    @property
    def _records_full_matrix(self) -> bool:
        return self.full_evaluation and self.schedule.is_sequential and len(self._tasks) <= _MAX_TASKS_FOR_FULL_MATRIX

    @property
    def _tasks(self) -> range:
        return range(len(self.schedule.evaluation_points))
