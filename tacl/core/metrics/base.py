"""`Metric`, which lists all that a run, the search and the report ask of a metric."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import ClassVar

from tacl.core.lazy import Tensor

_SIGNIFICANT_DIGITS = 12  # Further digits of a mean are the rounding error of its sum.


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
        baseline_name: The predictor that has the `baseline` score, such as "chance".
        is_mean_over_examples: Whether the score of many examples is the mean of the scores of their batches.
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
    baseline_name: ClassVar[str] = "a constant prediction"
    is_mean_over_examples: ClassVar[bool] = True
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
        return not math.isfinite(score) or score > self.divergence_limit

    @abstractmethod
    def diverged_cost(self) -> float:
        """Return the search's penalty for a run that diverged or failed: a cost well above the baseline's."""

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
        """Return how many decimals a table shows. `needed` would give its smallest score two significant digits."""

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


def without_rounding_error(difference: float, scale: float = 1) -> float:
    """Return a difference of numbers of about the size `scale`, or 0 if only rounding has kept it from being 0."""
    return 0.0 if abs(difference) <= scale * 10**-_SIGNIFICANT_DIGITS else difference
