"""The cost of a run: the number that the sampler and racing go by.

It includes a penalty for a run that diverged or failed, so it is never shown as a score.
"""

from dataclasses import replace

from tacl.core import Metric
from tacl.experiment import Result

_WEIGHT_BEYOND_BASELINE = 0.25


def run_cost(metric: Metric, result: Result | None) -> float:
    """Return a run's cost. One that diverged, or failed and has no result, gets the metric's penalty."""
    if result is None:
        return metric.diverged_cost()
    if result.status == "ok":
        return metric.cost(result.score)
    # A diverged run's score is the baseline of its own seed, which may be higher than the sweep's.
    return replace(metric, baseline=max(metric.baseline, result.score)).diverged_cost()


def cost_for_sampler(metric: Metric, cost: float) -> float:
    """Shrink a cost that is worse than the baseline's, so that bad configs don't flatten the sampler's model."""
    baseline = metric.cost(metric.baseline)
    return min(cost, baseline + _WEIGHT_BEYOND_BASELINE * (cost - baseline))
