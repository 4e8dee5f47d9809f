"""The losses that learners train on."""

from typing import Literal

from tacl.core.lazy import Tensor, torch

LossName = Literal["mse", "cross_entropy"]
PROBLEM_KINDS: dict[LossName, str] = {"mse": "regression", "cross_entropy": "classification"}
MASKED_LOGIT = -1e9  # Masks a class where −inf would give NaN, or be rejected as by scikit-learn's metrics.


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


def are_usable(loss: LossName, output: Tensor) -> Tensor:
    """Return whether predictions show no sign of divergence, as a boolean scalar tensor.

    Values must be finite. A logit may also be −inf, which is the usual way to mask a class.
    """
    if loss == "mse":
        return output.isfinite().all()
    return (output < torch.inf).all()  # false for NaN too
