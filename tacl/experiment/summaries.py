"""The usual summaries of a continual-learning run, as pure functions of its scores."""

import math
from collections.abc import Sequence

import numpy as np

from tacl.benchmarks.base import Problem
from tacl.core import METRICS, Metric
from tacl.experiment.evaluation import REPLAY_STEPS, Moment, Score

_RECOVERED = 0.9
_CURVE_POINTS = 200


def of_run(problem: Problem, scores: Sequence[Score], online: np.ndarray, replay: np.ndarray) -> dict[str, float]:
    """Those that the problem has, and that are finite."""
    metric, found = METRICS[problem.loss], {"online_score": float(online.mean())}

    def by_task(moment: Moment, adapted: bool = True) -> list[float]:
        picked = [row.score for row in scores if (row.moment, row.adapted) == (moment, adapted)]
        return [math.nan if value is None else value for value in picked]

    def recovery(tasks: list[np.ndarray], levels: list[float]) -> float:
        pairs = zip(tasks, levels, strict=True)
        return float(np.mean([steps_to_recover(*pair, problem.trivial_score, metric) for pair in pairs]))

    if problem.iterations is not None:
        found["unadapted_score"] = float(np.mean(by_task("end", adapted=False)))
        found["learned_score"] = float(np.mean(by_task("learned")))
        if after_switch := np.split(online, len(problem.tasks))[1:]:
            found["forgetting"] = forgetting(by_task("learned"), by_task("end"), metric)
            found["recovery_steps"] = recovery(after_switch, [settled_level(task) for task in after_switch])
            if len(replay):
                found["replay_recovery_steps"] = recovery(list(replay.reshape(-1, REPLAY_STEPS)), by_task("learned"))
    return {name: value for name, value in found.items() if math.isfinite(value)}


def forgetting(learned: Sequence[float], end: Sequence[float], metric: Metric) -> float:
    """How much worse the tasks before the last score at the end than right after they were learned."""
    return metric.cost(float(np.mean(end[:-1]) - np.mean(learned[:-1])))


def steps_to_recover(scores: np.ndarray, level: float, trivial: float, metric: Metric) -> int:
    """Steps until `scores` first get 90% of the way from `trivial` to `level`; all of them if they never do.

    A level no better than the trivial score is nothing to recover, and counts as never.
    """
    if metric.cost(level) >= metric.cost(trivial):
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
