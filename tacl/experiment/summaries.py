"""Summary statistics of a continual-learning run, such as forgetting and transfer, as pure functions of its scores."""

import math
from collections.abc import Sequence

import numpy as np

from tacl.core import Metric
from tacl.core.metrics import without_rounding_error
from tacl.experiment.evaluation import RELEARNING_STEPS, Moment
from tacl.experiment.evaluation_log import EvaluationLog

_RECOVERED_FRACTION = 0.9
_MAX_CURVE_POINTS = 200


def summarize(log: EvaluationLog, online: np.ndarray, relearning: np.ndarray) -> dict[str, float]:
    """Return a run's summaries by name, as docs/scores.md defines them.

    A summary is left out if it does not apply to the schedule, was not measured, or is not finite.

    Args:
        log: The run's held-out scores.
        online: The online score of each step. Empty if not measured.
        relearning: The relearning curve. Empty if not measured.
    """
    metric = log.evaluator.problem.metric
    baseline = metric.baseline
    summaries = {f"{name}_score": mean for name, mean in log.means(online).items()}
    learned = _task_scores(log, "learned", log.adapted)
    if learned:
        summaries["learned_score"] = float(np.mean(learned))
    if len(learned) > 1:
        summaries["forgetting"] = forgetting(learned, _task_scores(log, "end", log.adapted), metric)
        if log.schedule.kind == "blocks" and metric.is_mean_over_examples:  # Other metrics score no single step.
            switches = [point.step for point in log.schedule.evaluation_points[:-1]]
            curves = np.split(online, switches)[1:]  # the first task follows no switch
            levels = [final_level(curve) for curve in curves]
            summaries["recovery_steps"] = _mean_steps_to_recover(curves, levels, baseline, metric)
        if len(relearning):
            curves = list(relearning.reshape(-1, RELEARNING_STEPS))
            levels = _task_scores(log, "learned", adapted=True)
            summaries["replay_recovery_steps"] = _mean_steps_to_recover(curves, levels, baseline, metric)
        if log.has_full_matrix:
            backward, forward = transfer(np.array(log.matrix, dtype=float), metric)
            summaries["backward_transfer"] = backward
            summaries["forward_transfer"] = forward
    return {name: value for name, value in summaries.items() if math.isfinite(value)}


def transfer(matrix: np.ndarray, metric: Metric) -> tuple[float, float]:
    """Return the backward and the forward transfer (Lopez-Paz and Ranzato 2017).

    The first row of `matrix` is b, the scores before training. The other rows are R, where R[i, j] is the score on
    task j after learning task i. With tasks 1 to T:

        backward = mean of R[T, j] − R[j, j] over j < T
        forward  = mean of R[j − 1, j] − b[j] over j > 1

    Both are signed so that an improvement is positive, even if the metric is an error.
    """
    b, r = matrix[0], matrix[1:]
    backward = (r[-1] - r.diagonal())[:-1].mean()
    forward = (r.diagonal(1) - b[1:]).mean()
    return _exact(-metric.as_error(backward), metric), _exact(-metric.as_error(forward), metric)


def forgetting(learned: Sequence[float], end: Sequence[float], metric: Metric) -> float:
    """Return how much worse, on average, the tasks before the last score at the end than right after learning."""
    return _exact(metric.as_error(float(np.mean(end[:-1]) - np.mean(learned[:-1]))), metric)


def steps_to_recover(scores: np.ndarray, level: float, baseline: float, metric: Metric) -> int:
    """Return the number of steps until `scores` first get 90% of the way from `baseline` to `level`.

    If they never do, return `len(scores)`. A level that is no better than the baseline score leaves nothing to
    recover, and also counts as never.
    """
    if metric.as_error(level) >= metric.as_error(baseline):
        return len(scores)
    target = baseline + _RECOVERED_FRACTION * (level - baseline)
    reached = np.flatnonzero(scores >= target if metric.higher_is_better else scores <= target)
    return int(reached[0]) if len(reached) else len(scores)


def final_level(scores: np.ndarray) -> float:
    """Return the level at which a task's online scores end: their mean over the last tenth of its steps."""
    return float(scores[-max(1, len(scores) // 10) :].mean())


def downsample(scores: np.ndarray) -> tuple[list[int], list[float]]:
    """Average a curve over at most 200 consecutive windows. Return the last step of each window, and its mean."""
    if len(scores) == 0:
        return [], []
    windows = np.array_split(scores, min(len(scores), _MAX_CURVE_POINTS))
    last_steps = np.cumsum([len(window) for window in windows], dtype=int).tolist()
    return last_steps, [float(window.mean()) for window in windows]


def _exact(difference: float, metric: Metric) -> float:
    """Return a difference of mean scores, in which no difference is plain 0 and not a rounding error like 1e-16."""
    return without_rounding_error(float(difference), metric.baseline)


def _task_scores(log: EvaluationLog, moment: Moment, adapted: bool) -> list[float]:
    """Return each task's score at `moment`, with NaN where it was not finite."""
    scores = [row.score for row in log.scores if row.moment == moment and row.adapted == adapted]
    return [math.nan if score is None else score for score in scores]


def _mean_steps_to_recover(curves: list[np.ndarray], levels: list[float], baseline: float, metric: Metric) -> float:
    steps = [steps_to_recover(curve, level, baseline, metric) for curve, level in zip(curves, levels, strict=True)]
    return float(np.mean(steps))
