"""The families of metrics, each of which averages, compares and shows scores in its own way."""

import math
from collections.abc import Sequence
from statistics import stdev

from tacl.core.metrics.base import Metric
from tacl.core.wording import rounded

_AXIS_MARGIN = 0.06  # The room beyond the outermost scores, as a share of the distance between them.


class ErrorMetric(Metric):
    """A positive error, of which lower is better. It can span orders of magnitude, so its cost is its logarithm."""

    higher_is_better = False
    compares_by_ratio = True
    mean_name = "geometric mean"
    mean_heading = "geo. mean"
    spread_name = "geometric SD"
    spread_heading = "geo. SD"
    spread_sign = "×/÷"
    effect_name = "ratios of"
    effect_heading = "A / B"
    display_scale = 1
    unit = ""

    # These two are multiples of the baseline. An error above the limit has diverged, even if it is still finite.
    DIVERGENCE_LIMIT = 10
    DIVERGED_SCORE = 20

    MAX_AXIS_RATIO = 1e6  # of the highest error on an axis to the lowest
    MIN_AXIS_MARGIN = 1.05  # a factor

    def cost(self, score: float) -> float:
        """Return the logarithm of the error, which is finite even for an error of 0."""
        return math.log(max(score, 1e-30))

    def score_from_cost(self, cost: float) -> float:
        """Return the exponential: a geometric mean for a mean of costs, and a ratio for a difference."""
        return math.exp(cost)

    @property
    def divergence_limit(self) -> float:
        return self.DIVERGENCE_LIMIT * self.baseline

    def diverged_cost(self) -> float:
        """Return the cost of an error beyond the divergence limit."""
        return self.cost(self.DIVERGED_SCORE * self.baseline)

    def spread(self, scores: Sequence[float]) -> float:
        """Return the geometric standard deviation, which is a factor of at least 1."""
        return math.exp(stdev(map(self.cost, scores)))

    @property
    def heading(self) -> str:
        return self.name

    @property
    def cost_name(self) -> str:
        return f"log {self.name}"

    def display_decimals(self, needed: int) -> int:
        """Return two, or more if the smallest error needs them."""
        return max(2, needed)

    def format_effect(self, effect: float) -> str:
        """Return the ratio with two decimals, or with two significant digits if it is far from 1."""
        return f"{effect:.2f}" if 0.1 <= effect < 10 else rounded(effect, 2)

    def describe_effect(self, effect: float, other: str) -> str:
        """Return a phrase such as "0.4 times that of the reference values"."""
        return f"{self.format_effect(effect)} times {other}"

    def effect_cell(self, effect: float) -> str | float:
        """Return the ratio with a multiplication sign, which sets it apart from a difference."""
        return f"{rounded(effect, 3)}×"

    def axis_limits(self, scores: Sequence[float]) -> tuple[float, float]:
        """Return the limits of a log axis. It leaves out errors that have blown up, and those that are 0 or nearly."""
        shown = [score for score in scores if 0 < score <= self.divergence_limit] or [self.baseline or 1]
        high = max(shown)
        low = min(score for score in shown if score * self.MAX_AXIS_RATIO >= high)
        margin = max((high / low) ** _AXIS_MARGIN, self.MIN_AXIS_MARGIN)
        return low / margin, high * margin


class LinearMetric(Metric):
    """A score on a scale of its own, in either direction. Seeds are averaged, and configs compared by differences."""

    compares_by_ratio = False
    mean_name = "mean"
    mean_heading = "mean"
    spread_name = "SD"
    spread_heading = "SD"
    spread_sign = "±"
    effect_name = "differences in"
    effect_heading = "A − B"
    display_scale = 1
    unit = ""

    MIN_AXIS_MARGIN = 0.005

    def cost(self, score: float) -> float:
        """Return the score, or its negative if higher is better."""
        return self.as_error(score)

    def score_from_cost(self, cost: float) -> float:
        """Return a mean score for a mean of costs, and a difference of scores for a difference."""
        return self.as_error(cost) + 0.0  # Adding 0.0 turns -0.0 into 0.0.

    @property
    def divergence_limit(self) -> float:
        """Infinity, because no finite score counts as divergence."""
        return math.inf

    def diverged_cost(self) -> float:
        """Return a cost well above the baseline's. The scale has no known end, so a finished run's may be higher."""
        return self.cost(self.baseline) + max(1, abs(self.baseline))

    def spread(self, scores: Sequence[float]) -> float:
        """Return the sample standard deviation."""
        return stdev(scores)

    @property
    def heading(self) -> str:
        return self.name

    @property
    def cost_name(self) -> str:
        return self.name

    def display_decimals(self, needed: int) -> int:
        """Return three, or more if the smallest score needs them."""
        return max(3, needed)

    def format_effect(self, effect: float) -> str:
        """Return the difference with its sign."""
        return f"{'+' if effect >= 0 else ''}{rounded(effect, 3)}"

    def describe_effect(self, effect: float, other: str) -> str:
        """Return a phrase such as "0.012 above that of the reference values"."""
        return f"{rounded(abs(effect), 3)} {'below' if effect < 0 else 'above'} {other}"

    def effect_cell(self, effect: float) -> str | float:
        """Return the difference as a number."""
        return effect

    def axis_limits(self, scores: Sequence[float]) -> tuple[float, float]:
        """Return limits that hold all the scores."""
        shown = [score for score in scores if math.isfinite(score)] or [0, 1]
        margin = max(_AXIS_MARGIN * (max(shown) - min(shown)), self.MIN_AXIS_MARGIN)
        return min(shown) - margin, max(shown) + margin


class RateMetric(LinearMetric):
    """A share between 0 and 1, of which higher is better. Papers print it in percent."""

    higher_is_better = True
    baseline_name = "chance"
    display_scale = 100
    unit = "%"

    DIVERGED_SCORE = -0.01

    def diverged_cost(self) -> float:
        """Return the cost of a rate just below 0."""
        return self.cost(self.DIVERGED_SCORE)

    @property
    def heading(self) -> str:
        return f"{self.name[0].upper()}{self.name[1:]} (%)"

    def display_decimals(self, needed: int) -> int:
        """Return two, as is usual for percentages."""
        return 2

    def format_effect(self, effect: float) -> str:
        """Return the difference in percentage points, with its sign."""
        return f"{self.display_scale * effect:+z.2f}"

    def describe_effect(self, effect: float, other: str) -> str:
        """Return a phrase such as "1.20 points above that of the reference values"."""
        return f"{self.display_scale * abs(effect):.2f} points {'below' if effect < 0 else 'above'} {other}"
