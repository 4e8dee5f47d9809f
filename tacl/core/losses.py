"""The two kinds of problem: each a loss to learn from and a metric to report."""

from dataclasses import dataclass
from typing import Literal

from tacl.core.lazy import Tensor, torch

LossName = Literal["mse", "cross_entropy"]


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool

    def cost(self, score: float) -> float:
        """The score, signed so that lower is better."""
        return -score if self.higher_is_better else score


METRICS = {"mse": Metric("MSE", higher_is_better=False), "cross_entropy": Metric("accuracy", higher_is_better=True)}


def example_losses(loss: LossName, output: Tensor, y: Tensor) -> Tensor:
    if loss == "mse":
        return (output - y.reshape(output.shape)).square().reshape(len(y), -1).mean(1)
    return torch.nn.functional.cross_entropy(output, y, reduction="none")


def score(loss: LossName, output: Tensor, y: Tensor) -> Tensor:
    """The metric over a batch. It is not finite where an output is not."""
    if loss == "mse":
        return example_losses(loss, output, y).mean()
    return torch.where(output.isfinite().all(), (output.argmax(1) == y).double().mean(), torch.nan)
