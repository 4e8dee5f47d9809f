"""Metrics: how predictions are scored, and how scores are compared. A metric is independent of the training loss."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from tacl.core.lazy import Tensor, torch
from tacl.core.losses import LossName, example_losses


@dataclass(frozen=True)
class Metric(ABC):
    """A way to score predictions on one problem.

    A *score* is what tables show. A *cost* is the same number on the scale on which seeds are averaged and configs
    are ranked, and is always lower for a better run.

    Args:
        baseline: The score of a predictor that has learned nothing: chance, or a constant prediction.
    """

    baseline: float

    name: ClassVar[str]
    higher_is_better: ClassVar[bool]
    compares_by_ratio: ClassVar[bool]

    @abstractmethod
    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the score of a batch as a scalar tensor. It is not finite if any output is not."""

    @abstractmethod
    def cost(self, score: float) -> float:
        """Return the cost of a run that finished with `score`."""

    @abstractmethod
    def score_from_cost(self, cost: float) -> float:
        """Invert `cost`. A mean of costs becomes a mean score, and a difference of costs a ratio or a gain."""

    @abstractmethod
    def has_diverged(self, score: float) -> bool:
        """Return whether a run that ends with `score` counts as diverged."""

    @abstractmethod
    def diverged_cost(self) -> float:
        """Return the cost of a run that diverged or failed, which is higher than that of any finished run."""

    def as_error(self, score: float) -> float:
        """Return a score, or a difference of scores, with the sign that makes lower better."""
        return -score if self.higher_is_better else score


class MSE(Metric):
    """Mean squared error. It spans orders of magnitude, so its cost is its logarithm."""

    name = "MSE"
    higher_is_better = False
    compares_by_ratio = True

    # Both are multiples of the baseline. An MSE above the limit has diverged, even if it is still finite.
    DIVERGENCE_LIMIT = 10
    DIVERGED_SCORE = 20

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        return example_losses("mse", outputs, y).mean()

    def cost(self, score: float) -> float:
        return math.log(max(score, 1e-30))

    def score_from_cost(self, cost: float) -> float:
        return math.exp(cost)

    def has_diverged(self, score: float) -> bool:
        return math.isnan(score) or score > self.DIVERGENCE_LIMIT * self.baseline

    def diverged_cost(self) -> float:
        return self.cost(self.DIVERGED_SCORE * self.baseline)


class Accuracy(Metric):
    """The share of examples whose highest output is that of their class."""

    name = "accuracy"
    higher_is_better = True
    compares_by_ratio = False

    DIVERGED_SCORE = -0.01

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        accuracy = (outputs.argmax(1) == y).double().mean()
        return torch.where(outputs.isfinite().all(), accuracy, torch.nan)

    def cost(self, score: float) -> float:
        return -score

    def score_from_cost(self, cost: float) -> float:
        return -cost

    def has_diverged(self, score: float) -> bool:
        return math.isnan(score)

    def diverged_cost(self) -> float:
        return self.cost(self.DIVERGED_SCORE)


def default_metric(loss: LossName, baseline: float) -> Metric:
    """Return MSE for a regression problem, and accuracy for a classification problem."""
    return MSE(baseline) if loss == "mse" else Accuracy(baseline)
