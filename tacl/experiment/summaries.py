"""The usual summaries of a continual-learning run, as pure functions of its scores."""

import math
from collections.abc import Sequence

import numpy as np

from tacl.core import Metric
from tacl.experiment.evaluation import RELEARNING_STEPS, Moment
from tacl.experiment.evaluation_log import EvaluationLog

_RECOVERED = 0.9
_CURVE_POINTS = 200


def of_run(log: EvaluationLog, online: np.ndarray, replay: np.ndarray) -> dict[str, float]:
    """Those that the schedule has, that were measured, and that are finite."""
    problem, schedule = log.evaluator.problem, log.schedule
    metric, found = problem.metric, {f"{name}_score": mean for name, mean in log.means(online).items()}

    def by_task(moment: Moment, adapted: bool = log.adapted) -> list[float]:
        picked = [row.score for row in log.scores if (row.moment, row.adapted) == (moment, adapted)]
        return [math.nan if value is None else value for value in picked]

    def recovery(tasks: list[np.ndarray], levels: list[float]) -> float:
        pairs = zip(tasks, levels, strict=True)
        return float(np.mean([steps_to_recover(*pair, problem.trivial_score, metric) for pair in pairs]))

    if learned := by_task("learned"):
        found["learned_score"] = float(np.mean(learned))
    if len(learned) > 1:
        found["forgetting"] = forgetting(learned, by_task("end"), metric)
        if schedule.kind == "blocks":
            after_switch = np.split(online, [step for step, _ in schedule.evaluation_points[:-1]])[1:]
            found["recovery_steps"] = recovery(after_switch, [settled_level(task) for task in after_switch])
        if len(replay):
            found["replay_recovery_steps"] = recovery(
                list(replay.reshape(-1, RELEARNING_STEPS)), by_task("learned", True)
            )
        if len(log.matrix) > len(learned):
            found["backward_transfer"], found["forward_transfer"] = transfer(np.array(log.matrix, dtype=float), metric)
    return {name: value for name, value in found.items() if math.isfinite(value)}


def transfer(matrix: np.ndarray, metric: Metric) -> tuple[float, float]:
    """Lopez-Paz and Ranzato 2017, with R[i, j] the score on task j after task i, and b the scores before any.

        backward = mean R[T, j] − R[j, j] over j < T;  forward = mean R[j − 1, j] − b[j] over j > 1

    Both are signed so that a gain is positive, also for an error.
    """
    b, r = matrix[0], matrix[1:]
    backward, forward = (r[-1] - r.diagonal())[:-1].mean(), (r.diagonal(1) - b[1:]).mean()
    return -metric.as_error(float(backward)), -metric.as_error(float(forward))


def forgetting(learned: Sequence[float], end: Sequence[float], metric: Metric) -> float:
    """How much worse the tasks before the last score at the end than right after they were learned."""
    return metric.as_error(float(np.mean(end[:-1]) - np.mean(learned[:-1])))


def steps_to_recover(scores: np.ndarray, level: float, trivial: float, metric: Metric) -> int:
    """Steps until `scores` first get 90% of the way from `trivial` to `level`; all of them if they never do.

    A level no better than the trivial score is nothing to recover, and counts as never.
    """
    if metric.as_error(level) >= metric.as_error(trivial):
        return len(scores)
    target = trivial + _RECOVERED * (level - trivial)
    reached = np.flatnonzero(scores >= target if metric.higher_is_better else scores <= target)
    return int(reached[0]) if len(reached) else len(scores)


def settled_level(scores: np.ndarray) -> float:
    """The mean over the last tenth of a task."""
    return float(scores[-max(1, len(scores) // 10) :].mean())


def thinned(scores: np.ndarray) -> tuple[list[int], list[float]]:
    """At most 200 points, each the mean of a stretch of steps, at the step that ends the stretch."""
    stretches = np.array_split(scores, min(len(scores), _CURVE_POINTS)) if len(scores) else []
    return np.cumsum([len(part) for part in stretches], dtype=int).tolist(), [float(p.mean()) for p in stretches]
