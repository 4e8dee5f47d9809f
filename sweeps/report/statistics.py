"""Intervals and tests over seeds, as pure functions."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from scipy import stats

ALPHA = 0.05
# With fewer pairs, a t-test rests on a normality that they can't show.
FEWEST_SEEDS = 5


class Estimate(NamedTuple):
    """With a 95% t interval for the mean. One value has no spread."""

    mean: float
    sd: float | None
    n: int
    low: float | None
    high: float | None


def estimate(values: Sequence[float]) -> Estimate:
    mean, n = fmean(values), len(values)
    if n < 2:
        return Estimate(mean, None, n, None, None)
    low, high = stats.t.interval(1 - ALPHA, n - 1, mean, stats.sem(values)) if (sd := stdev(values)) else (mean, mean)
    return Estimate(mean, sd, n, float(low), float(high))


def paired_p_value(differences: Sequence[float]) -> float | None:
    """Two-sided, of a t-test that their mean is 0."""
    mean, sd, n, _, _ = estimate(differences)
    if n < FEWEST_SEEDS:
        return None
    return float(stats.ttest_1samp(differences, 0).pvalue) if sd else float(mean == 0)


def unpaired_p_value(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Two-sided, of Welch's test."""
    if min(len(first), len(second)) < FEWEST_SEEDS:
        return None
    if not (stdev(first) or stdev(second)):
        return float(first[0] == second[0])
    summaries = [part for each in (first, second) for part in estimate(each)[:3]]
    return float(stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusted so that the chance of any false finding among them is at most α."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = floor = max(floor, min(1.0, (len(ranked) - rank) * p))
    return adjusted
