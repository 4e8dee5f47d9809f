"""The usual summaries of a continual-learning run, as pure functions of its scores."""

from collections.abc import Sequence

import numpy as np

from tacl.losses import Metric

_RECOVERED = 0.9
_CURVE_POINTS = 200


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
