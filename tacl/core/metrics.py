"""Metrics: how predictions are scored, and how scores are compared and shown. A metric is independent of the loss.

`Metric` lists all that the search and the report ask of a metric. Its two subclasses answer most of that:
`ErrorMetric` for a positive error such as MSE, and `RateMetric` for a share between 0 and 1 such as accuracy. A new
metric extends one of them with a `name` and a `score`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import ClassVar

from tacl.core.lazy import Tensor, torch
from tacl.core.losses import LossName, are_usable, example_losses
from tacl.core.wording import rounded

_SIGNIFICANT_DIGITS = 12  # Further digits of a mean are the rounding error of its sum.
_AXIS_MARGIN = 0.06  # The room beyond the outermost scores, as a share of the distance between them.


@dataclass(frozen=True)
class Metric(ABC):
    """A way to score predictions on one problem.

    A *score* is what tables show. A *cost* is the same number on the scale on which seeds are averaged and configs
    are ranked, and is always lower for a better run. An *effect* compares two configs: it is `score_from_cost` of the
    difference of their costs, which makes it a ratio of errors or a difference of rates.

    Args:
        baseline: The score of a predictor that has learned nothing: chance, or a constant prediction.

    Attributes:
        name: The name within a sentence, such as "accuracy".
        higher_is_better: Whether a higher score is better.
        compares_by_ratio: Whether an effect is a ratio of scores, and not a difference. Axes are then logarithmic.
        mean_name: The name of the mean that `average` takes.
        mean_heading: The heading of a column with that mean.
        spread_name: The name of what `spread` returns.
        spread_heading: The heading of a column with that spread.
        spread_sign: The sign between a mean and its spread, such as "±".
        effect_name: What an effect is called, as in "paired ratios of test MSE".
        effect_heading: The heading of a column with the effect of A against B.
        display_scale: The factor by which a paper's table multiplies scores, which is 100 for percent.
        unit: The sign after a score that is multiplied by `display_scale`, such as "%", or "".
    """

    baseline: float

    name: ClassVar[str]
    higher_is_better: ClassVar[bool]
    compares_by_ratio: ClassVar[bool]
    mean_name: ClassVar[str]
    mean_heading: ClassVar[str]
    spread_name: ClassVar[str]
    spread_heading: ClassVar[str]
    spread_sign: ClassVar[str]
    effect_name: ClassVar[str]
    effect_heading: ClassVar[str]
    display_scale: ClassVar[int]
    unit: ClassVar[str]

    # Scores and costs

    @abstractmethod
    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the score of a batch as a scalar tensor. It is not finite if the outputs have diverged."""

    @abstractmethod
    def cost(self, score: float) -> float:
        """Return the cost of a run that finished with `score`."""

    @abstractmethod
    def score_from_cost(self, cost: float) -> float:
        """Invert `cost`. A mean of costs becomes a mean score, and a difference of costs an effect."""

    @property
    @abstractmethod
    def divergence_limit(self) -> float:
        """The highest score with which a run has not diverged."""

    def has_diverged(self, score: float) -> bool:
        """Return whether a run that ends with `score` counts as diverged."""
        return math.isnan(score) or score > self.divergence_limit

    @abstractmethod
    def diverged_cost(self) -> float:
        """Return the search's cost of a run that diverged or failed. It is above any finished run's, and no score."""

    def as_error(self, score: float) -> float:
        """Return a score, or a difference of scores, with the sign that makes lower better."""
        return -score if self.higher_is_better else score

    # Statistics over seeds

    def average(self, scores: Sequence[float]) -> float:
        """Return the mean that tables show and rank by: the score whose cost is the mean of the scores' costs."""
        mean = self.score_from_cost(fmean(map(self.cost, scores)))
        return float(f"{mean:.{_SIGNIFICANT_DIGITS}g}")

    @abstractmethod
    def spread(self, scores: Sequence[float]) -> float:
        """Return the standard deviation that goes with `average`, for two or more scores."""

    def standard_error_limits(self, scores: Sequence[float]) -> tuple[float, float]:
        """Return the ends of an error bar that reaches one standard error to each side of the `average`."""
        costs = [self.cost(score) for score in scores]
        length = stdev(costs) / math.sqrt(len(costs)) if len(costs) > 1 else 0
        low, high = sorted(self.score_from_cost(fmean(costs) + step) for step in (-length, length))
        return low, high

    # Tables and text

    @property
    def direction(self) -> str:
        """The phrase "lower is better" or "higher is better"."""
        return "higher is better" if self.higher_is_better else "lower is better"

    @property
    @abstractmethod
    def heading(self) -> str:
        """The heading of a column of scores that are multiplied by `display_scale`."""

    @property
    @abstractmethod
    def cost_name(self) -> str:
        """The name of the quantity that significance tests use."""

    @abstractmethod
    def display_decimals(self, needed: int) -> int:
        """Return the decimals of a paper's table whose smallest score has two significant digits at `needed`."""

    @abstractmethod
    def format_effect(self, effect: float) -> str:
        """Return an effect, or an end of its confidence interval, as a number within a sentence."""

    @abstractmethod
    def describe_effect(self, effect: float, other: str) -> str:
        """Return how a score compares with the score that `other` names. The phrase completes "the score is ..."."""

    @abstractmethod
    def effect_cell(self, effect: float) -> str | float:
        """Return an effect as the cell of a CSV file, for a column that mixes the effects of several metrics."""

    # Figures

    @abstractmethod
    def axis_limits(self, scores: Sequence[float]) -> tuple[float, float]:
        """Return the limits of an axis for these scores. It leaves out any that would make the others unreadable."""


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


class RateMetric(Metric):
    """A share between 0 and 1, of which higher is better. Its cost is its negative, and papers print it in percent."""

    higher_is_better = True
    compares_by_ratio = False
    mean_name = "mean"
    mean_heading = "mean"
    spread_name = "SD"
    spread_heading = "SD"
    spread_sign = "±"
    effect_name = "differences in"
    effect_heading = "A − B"
    display_scale = 100
    unit = "%"

    DIVERGED_SCORE = -0.01
    MIN_AXIS_MARGIN = 0.005

    def cost(self, score: float) -> float:
        """Return the negative of the rate."""
        return -score

    def score_from_cost(self, cost: float) -> float:
        """Return the negative: a mean rate for a mean of costs, and a gain for a difference."""
        return 0.0 - cost  # unlike -cost, never -0.0

    @property
    def divergence_limit(self) -> float:
        """Infinity, because no finite rate counts as divergence."""
        return math.inf

    def diverged_cost(self) -> float:
        """Return the cost of a rate just below 0."""
        return self.cost(self.DIVERGED_SCORE)

    def spread(self, scores: Sequence[float]) -> float:
        """Return the sample standard deviation."""
        return stdev(scores)

    @property
    def heading(self) -> str:
        return f"{self.name[0].upper()}{self.name[1:]} (%)"

    @property
    def cost_name(self) -> str:
        return self.name

    def display_decimals(self, needed: int) -> int:
        """Return two, as is usual for percentages."""
        return 2

    def format_effect(self, effect: float) -> str:
        """Return the difference in percentage points, with its sign."""
        return f"{self.display_scale * effect:+z.2f}"

    def describe_effect(self, effect: float, other: str) -> str:
        """Return a phrase such as "1.20 points above that of the reference values"."""
        return f"{self.display_scale * abs(effect):.2f} points {'below' if effect < 0 else 'above'} {other}"

    def effect_cell(self, effect: float) -> str | float:
        """Return the difference as a number."""
        return effect

    def axis_limits(self, scores: Sequence[float]) -> tuple[float, float]:
        """Return limits that hold all the rates."""
        shown = [score for score in scores if math.isfinite(score)] or [0, 1]
        margin = max(_AXIS_MARGIN * (max(shown) - min(shown)), self.MIN_AXIS_MARGIN)
        return min(shown) - margin, max(shown) + margin


class MSE(ErrorMetric):
    """Mean squared error."""

    name = "MSE"

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the batch's mean of the squared error that the "mse" loss gives each example."""
        return example_losses("mse", outputs, y).mean()


class Accuracy(RateMetric):
    """The share of examples whose highest output is that of their class."""

    name = "accuracy"

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the accuracy of logits `[batch, classes]` on labels `[batch]`, or NaN if they have diverged."""
        accuracy = (outputs.argmax(1) == y).double().mean()
        return torch.where(are_usable("cross_entropy", outputs), accuracy, torch.nan)


def without_rounding_error(difference: float, scale: float = 1) -> float:
    """Return a difference of numbers of about the size `scale`, or 0 if only rounding has kept it from being 0."""
    return 0.0 if abs(difference) <= scale * 10**-_SIGNIFICANT_DIGITS else difference


def default_metric(loss: LossName, baseline: float) -> Metric:
    """Return MSE for a regression problem, and accuracy for a classification problem."""
    return MSE(baseline) if loss == "mse" else Accuracy(baseline)
