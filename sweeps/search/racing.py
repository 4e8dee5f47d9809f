"""Racing: a config gets its seeds in rounds, and loses the rest once it can be told from the best."""

import math
from statistics import fmean
from typing import Literal

from scipy import stats

from sweeps.search.standings import Group
from tacl.core import Metric

# One-sided. A wrong drop loses one candidate that was close to the best; a late one costs seeds for every config.
_SIGNIFICANCE = 0.2
_FIRST_ROUND = 2


def modelled_cost(score: float, metric: Metric) -> float:
    """Lower is better. MSE spans orders of magnitude, so it is compared and modelled on a log scale."""
    return -score if metric.higher_is_better else math.log(max(score, 1e-30))


def seeds_granted(group: Group) -> int:
    """The seeds up to the end of the round that `group` is in: 2, 3, 4, 6, 9, …"""
    granted = _FIRST_ROUND
    while granted < len(group.seeds) and all(seed in group.results for seed in group.seeds[:granted]):
        granted += granted // 2
    return min(granted, len(group.seeds))


def verdict(group: Group, best: Group | None, metric: Metric) -> Literal["worse", "diverged"] | None:
    if group.diverged:
        return "diverged"
    count = len(group.results)
    if best is None or count < _FIRST_ROUND:
        return None
    differences = [
        modelled_cost(result.score, metric) - modelled_cost(best.results[seed].score, metric)
        for seed, result in group.results.items()
    ]
    return "worse" if fmean(differences) > stats.t.isf(_SIGNIFICANCE, count - 1) * stats.sem(differences) else None


def estimated_cost(group: Group, best: Group | None, metric: Metric) -> float:
    """What the sampler is told. Seeds differ in difficulty, so a dropped config is placed relative to the best."""
    cost = modelled_cost(group.mean, metric)
    if group.complete or best is None or group.diverged:
        return cost
    on_the_same_seeds = fmean(best.results[seed].score for seed in group.results)
    return cost - modelled_cost(on_the_same_seeds, metric) + modelled_cost(best.mean, metric)
