"""The losses that learners train on."""

from typing import Literal

from tacl.core.lazy import Tensor, torch

LossName = Literal["mse", "cross_entropy"]


def example_losses(loss: LossName, output: Tensor, y: Tensor) -> Tensor:
    """Return the loss of each example, `[batch]`.

    Args:
        loss: `"mse"`, which is averaged over an example's outputs, or `"cross_entropy"`.
        output: The predictions `[batch, ...]`, or the logits `[batch, classes]`.
        y: The targets, with as many elements as `output`, or the class indices `[batch]`.
    """
    if loss == "mse":
        return (output - y.reshape(output.shape)).square().reshape(len(y), -1).mean(1)
    return torch.nn.functional.cross_entropy(output, y, reduction="none")
