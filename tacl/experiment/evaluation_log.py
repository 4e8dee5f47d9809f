"""Which evaluations a run makes, and the score that comes of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tacl.experiment.evaluation import Evaluator, Moment, Score
from tacl.experiment.schedule import Schedule
from tacl.learners.online import StreamLearner

ScoreName = Literal["adapted", "unadapted", "online", "anytime"]
SCORES_IN_WORDS: dict[ScoreName, str] = {
    "adapted": "at the end of the stream, given a context batch of each task",
    "unadapted": "at the end of the stream, with no context",
    "online": "online, predicting each batch before learning it",
    "anytime": "on the tasks seen so far, with no context, averaged along the stream",
}

_MOST_TASKS_FOR_A_MATRIX = 50  # its cost grows with their square


@dataclass
class EvaluationLog:
    """A run that is not `thorough`, as a search's, evaluates no more than is stored for its kind of score.

    `matrix` has a row of the tasks' scores before the stream, and one for each checkpoint. It has the context only
    where the score has.
    """

    name: ScoreName
    full_evaluation: bool
    evaluator: Evaluator
    schedule: Schedule
    scores: list[Score] = field(default_factory=list)
    matrix: list[list[float | None]] = field(default_factory=list)

    @property
    def adapted(self) -> bool:
        return self.name == "adapted"

    @property
    def needs_online(self) -> bool:
        return self.full_evaluation or self.name in ("adapted", "online")

    def before_the_stream(self, learner: StreamLearner) -> None:
        if self._has_full_matrix:
            self.matrix.append([self.evaluator.score(learner, task, self.adapted) for task in self._tasks])

    def at_evaluation_point(self, learner: StreamLearner, index: int) -> None:
        known: dict[tuple[int, bool], float | None] = {}

        def measured(task: int, adapted: bool) -> float | None:
            if (task, adapted) not in known:
                known[task, adapted] = self.evaluator.score(learner, task, adapted)
            return known[task, adapted]

        is_full, is_sequential = self.full_evaluation or self.adapted, self.schedule.is_sequential
        cues = (True, False) if is_full else (False,) * (self.name == "unadapted")
        moments: list[tuple[Moment, range]] = [("learned", self._tasks[index : index + (is_full and is_sequential)])]
        moments += [("end", self._tasks)] if index == self._tasks[-1] else []
        self.scores += [
            Score(t, moment, cue, measured(t, cue)) for moment, tasks in moments for t in tasks for cue in cues
        ]
        if self._has_full_matrix or self.name == "anytime":
            wanted = self._tasks if self._has_full_matrix else self.schedule.evaluation_points[index][1]
            self.matrix.append([measured(task, self.adapted) if task in wanted else None for task in self._tasks])

    def means(self, online: np.ndarray) -> dict[ScoreName, float]:
        """Each kind of score that was measured. It is NaN where a prediction was not finite."""
        found: dict[ScoreName, list[float | None]] = {
            "adapted": [row.score for row in self.scores if row.moment == "end" and row.adapted],
            "unadapted": [row.score for row in self.scores if row.moment == "end" and not row.adapted],
            "online": online.tolist() if self.needs_online else [],
        }
        if self.matrix and not self.adapted:
            rows = zip(self.matrix[-len(self._tasks) :], self.schedule.evaluation_points, strict=True)
            found["anytime"] = [np.array(row, dtype=float)[seen].mean() for row, (_, seen) in rows]
        return {name: float(np.array(values, dtype=float).mean()) for name, values in found.items() if values}

    @property
    def _has_full_matrix(self) -> bool:
        return self.full_evaluation and self.schedule.is_sequential and len(self._tasks) <= _MOST_TASKS_FOR_A_MATRIX

    @property
    def _tasks(self) -> range:
        return range(len(self.schedule.evaluation_points))
