"""Checks of a user's batches and of a learner's outputs. What does not fit is rejected with an error that says why."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tacl.core import InputError, Tensor, torch
from tacl.core.device_errors import is_device_error
from tacl.learners.network_checks import ONE_INPUT_HINT, takes_indices
from tacl.model import Model


def as_inputs(network: torch.nn.Module, x: Any) -> Tensor:
    """Return `x` as a finite, non-empty tensor on the device and in the precision of `network`.

    Integers stay integers if the network has an embedding layer.
    """
    if isinstance(x, Mapping):
        raise InputError(f"x is a {type(x).__name__}. {ONE_INPUT_HINT}")
    weight = next(parameter for parameter in network.parameters() if parameter.requires_grad)
    inputs = _as_tensor("x", x, weight.device)
    are_indices = not inputs.is_floating_point() and takes_indices(network)
    inputs = inputs.long() if are_indices else inputs.to(weight.dtype)
    if inputs.ndim == 0 or len(inputs) == 0:
        raise InputError(f"x has shape {tuple(inputs.shape)}. Give a batch of at least one example.")
    return _require_finite("x", inputs)


def as_targets(model: Model, y: Any, output_shape: tuple[int, ...]) -> Tensor:
    """Return `y` as the tensor that the model's loss expects for outputs of `output_shape`."""
    targets = _as_tensor("y", y, model.any_weight.device)
    if model.loss == "mse":
        return _as_regression_targets(targets, output_shape, model.any_weight.dtype)
    return _as_class_indices(targets, output_shape)


def check_outputs(outputs: Tensor, y: Tensor, classes: int | None) -> None:
    """Raise an InputError unless `outputs` have the shape of predictions for the targets `y`.

    Args:
        outputs: What a learner has predicted.
        y: The targets.
        classes: The number of classes, or None for a regression.
    """
    shape = tuple(outputs.shape)
    if classes is None:
        if shape != y.shape and (_squeezed(shape) != _squeezed(y.shape) or shape[:1] != y.shape[:1]):
            raise InputError(
                f"The learner's predictions have shape {shape}, but the targets have shape {tuple(y.shape)}. "
                "Return one value for each target."
            )
    elif len(shape) != 2 or shape[0] != len(y) or shape[1] < classes:
        raise InputError(
            f"The learner's predictions have shape {shape}, but {len(y)} examples of {classes} classes need shape "
            f"({len(y)}, {classes}), with a score for each class. Turn labels into one-hot rows, and a binary logit z "
            "into [0, z]. Give -inf to a class that the learner has not seen."
        )


def _as_regression_targets(targets: Tensor, output_shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """Return `targets` in the shape of the outputs, from which they may differ only by dimensions of length 1."""
    if _squeezed(targets.shape) != _squeezed(output_shape):
        raise InputError(f"y has shape {tuple(targets.shape)}, but the network's output has shape {output_shape}.")
    return _require_finite("y", targets.reshape(output_shape).to(dtype))


def _as_class_indices(targets: Tensor, output_shape: tuple[int, ...]) -> Tensor:
    """Return `targets` as one int64 class index for each row of the outputs."""
    if len(output_shape) != 2:
        raise InputError(f"cross_entropy needs outputs of shape (batch, classes), but they have shape {output_shape}.")
    examples, classes = output_shape
    if targets.shape != (examples,):
        raise InputError(f"y has shape {tuple(targets.shape)}. Give one class index for each example: ({examples},).")
    labels = _require_finite("y", targets).long()
    if (labels != targets).any() or labels.min() < 0 or labels.max() >= classes:
        raise InputError(f"y must hold integers from 0 to {classes - 1}, as the network has {classes} outputs.")
    return labels


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _as_tensor(name: str, value: Any, device: torch.device) -> Tensor:
    """Return a copy of `value` as a tensor on `device`.

    It must be a copy, because the batch is kept as the next context while the caller may reuse its buffer.
    """
    try:
        if torch.is_tensor(value):
            return value.detach().to(device, copy=True)
        if hasattr(value, "__array__"):
            # NumPy converts DataFrames and arrays with negative strides, which torch rejects.
            return torch.from_numpy(np.array(value, order="C")).to(device)
        # Lists go to torch, which also accepts lists of tensors.
        tensor = torch.as_tensor(value, device=device)
        # torch has rounded Python's floats to float32, which would lose digits that a float64 network can use.
        return torch.as_tensor(value, dtype=torch.float64, device=device) if tensor.is_floating_point() else tensor
    except (TypeError, ValueError, RuntimeError) as error:
        if is_device_error(error):
            raise
        raise InputError(f"{name} is not an array of numbers: {error}") from None


def _require_finite(name: str, tensor: Tensor) -> Tensor:
    """Return `tensor`, or raise an error that names its first row with NaN or infinity."""
    # The sum is the faster test. It can overflow, so a failure is confirmed element by element.
    if math.isfinite(tensor.sum()) or tensor.isfinite().all():
        return tensor
    row = int((~tensor.isfinite()).nonzero()[0, 0]) if tensor.ndim else 0
    raise InputError(f"{name} holds NaN or infinity in row {row}. Drop or fill that row.")
