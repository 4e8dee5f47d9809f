"""The losses that learners train on."""

from typing import Literal

from tacl.core.lazy import Tensor, torch

LossName = Literal["mse", "cross_entropy"]


def example_losses(loss: LossName, output: Tensor, y: Tensor) -> Tensor:
    if loss == "mse":
        return (output - y.reshape(output.shape)).square().reshape(len(y), -1).mean(1)
    return torch.nn.functional.cross_entropy(output, y, reduction="none")
