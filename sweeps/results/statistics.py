"""Confidence intervals and significance tests over seeds or searches, as pure functions."""

import math
from collections.abc import Sequence
from statistics import fmean, pvariance, stdev, variance
from typing import NamedTuple

from scipy import stats

from tacl.core.metrics import without_rounding_error

ALPHA = 0.05
# A t-test assumes normality, which fewer seeds than this give no way to judge.
MIN_SEEDS = 5
# A search's result is already a mean over its test seeds, and so is closer to normal than a single seed's.
MIN_SEARCHES = 3


class Estimate(NamedTuple):
    """The mean of `n` values, their standard deviation, and a 95% t interval for the mean.

    For a single value, the standard deviation and the interval are None.
    """

    mean: float
    sd: float | None
    n: int
    low: float | None
    high: float | None


def estimate(values: Sequence[float]) -> Estimate:
    """Estimate the mean of the distribution that `values` were drawn from."""
    mean, n = fmean(values), len(values)
    if n < 2:
        return Estimate(mean, None, n, None, None)
    sd = without_rounding_error(stdev(values), abs(mean))
    if sd == 0:
        return Estimate(mean, sd, n, mean, mean)
    low, high = stats.t.interval(1 - ALPHA, n - 1, mean, stats.sem(values))
    return Estimate(mean, sd, n, float(low), float(high))


def one_per_search(values_by_search: Sequence[Sequence[float]]) -> list[float]:
    """Return one value for each search, such that their `estimate` is that of the mean of all the values.

    The test seeds of one search share its winner, so only the searches are independent. If all have equally many
    values, the result is their means. Otherwise each mean's distance from the overall mean is weighted by its count,
    which gives the cluster-robust standard error.
    """
    searches = [values for values in values_by_search if values]
    if not searches:
        return []
    mean = fmean(value for values in searches for value in values)
    usual_count = fmean(map(len, searches))
    return [mean + len(values) / usual_count * (fmean(values) - mean) for values in searches]


class Spread(NamedTuple):
    """The standard deviation of a search's result, which is its mean over the test seeds, and its two sources.

    Attributes:
        total: The SD of the searches' results.
        of_seeds: The SD that the test seeds alone would give them, if all searches had equally good winners.
        of_search: The SD that the luck of the search adds. The squares of the two add up to that of `total`, unless
            the results lie closer together than their seeds explain, in which case this is 0.
    """

    total: float
    of_seeds: float
    of_search: float

    @property
    def share_of_search(self) -> float:
        """The search's share of the variance."""
        return (self.of_search / self.total) ** 2 if self.total else 0.0


def spread(values_by_search: Sequence[Sequence[float]]) -> Spread | None:
    """Split the spread of the searches' means by a one-way analysis of variance, or return None for too few values."""
    searches = [values for values in values_by_search if values]
    degrees_of_freedom = sum(len(values) - 1 for values in searches)
    if len(searches) < 2 or not degrees_of_freedom:
        return None
    within = sum(len(values) * pvariance(values) for values in searches) / degrees_of_freedom
    of_seeds = within * fmean(1 / len(values) for values in searches)
    total = variance(fmean(values) for values in searches)
    return Spread(math.sqrt(total), math.sqrt(of_seeds), math.sqrt(max(0, total - of_seeds)))


def finite_means(scores_by_run: Sequence[Sequence[float | None]]) -> list[float]:
    """Return each run's mean score, or [] if a run has no scores, or one that was not finite and so is None.

    To leave out only that run would flatter the others' mean.
    """
    means = []
    for scores in scores_by_run:
        finite = [score for score in scores if score is not None]
        if not finite or len(finite) < len(scores):
            return []
        means.append(fmean(finite))
    return means


def paired_p_value(differences: Sequence[float], fewest: int = MIN_SEEDS) -> float | None:
    """Return the two-sided p-value of a t-test that the differences have mean 0, or None if there are too few."""
    if len(differences) < fewest:
        return None
    if estimate(differences).sd == 0:  # The t statistic is undefined.
        return 1.0 if differences[0] == 0 else 0.0
    return float(stats.ttest_1samp(differences, 0).pvalue)


def unpaired_p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the two-sided p-value of Welch's test for equal means. Each sample needs two values or more."""
    a, b = estimate(first), estimate(second)
    if a.sd == 0 and b.sd == 0:  # The t statistic is undefined.
        return 1.0 if first[0] == second[0] else 0.0
    return float(stats.ttest_ind_from_stats(a.mean, a.sd, a.n, b.mean, b.sd, b.n, equal_var=False).pvalue)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's correction, which keeps the chance of any false finding among the tests at or below α.

    A None stands for a test that was not made. It stays None, and does not count as a test.
    """
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        highest = max(highest, min(1.0, (len(ranked) - rank) * p))
        corrected[index] = highest
    return corrected
