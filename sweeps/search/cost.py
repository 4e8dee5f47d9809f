"""The one function from a run to a number. The sampler, racing, selection and the report's tests all go by it."""

import math
from dataclasses import dataclass
from typing import Self

from sweeps.state import Provenance
from tacl.core import Metric, default_metric
from tacl.experiment import Result

DIVERGED_MSE = 20  # times the trivial one: beyond any run that counts as finished
_DIVERGED_ACCURACY = -0.01


@dataclass(frozen=True)
class Cost:
    """Lower is better. MSE spans orders of magnitude, so it goes in as its log, and differences are ratios."""

    metric: Metric
    trivial_score: float

    @classmethod
    def of(cls, provenance: Provenance) -> Self:
        return cls(default_metric(provenance.loss, provenance.trivial_score), provenance.trivial_score)

    def __call__(self, result: Result | None) -> float:
        """A run that diverged, or failed and has no result, costs more than any that finished."""
        if result and result.status == "ok":
            return self.of_score(result.score)
        trivial = max(self.trivial_score, result.score if result else 0)  # it can differ from seed to seed
        return self.of_score(DIVERGED_MSE * trivial if self.in_ratios else _DIVERGED_ACCURACY)

    @property
    def in_ratios(self) -> bool:
        return not self.metric.higher_is_better

    def of_score(self, score: float) -> float:
        return math.log(max(score, 1e-30)) if self.in_ratios else -score

    def as_score(self, cost: float) -> float:
        """For a mean of costs, the geometric mean MSE or the mean accuracy. For a difference, a ratio or a gain."""
        return math.exp(cost) if self.in_ratios else -cost

    def tempered(self, cost: float) -> float:
        """For a sampler's model. How much worse than trivial a config is would flatten all that matters."""
        return min(cost, (trivial := self.of_score(self.trivial_score)) + (cost - trivial) / 4)
