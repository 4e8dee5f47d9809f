"""Checks on a user's batches, each with the reason for a refusal."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tacl.core import InputError, Tensor, torch
from tacl.learners.network_checks import takes_indices
from tacl.model import Model


def as_inputs(network: torch.nn.Module, x: Any) -> Tensor:
    weight = next(parameter for parameter in network.parameters() if parameter.requires_grad)
    inputs = _as_tensor("x", x, weight.device)
    inputs = inputs.long() if not inputs.is_floating_point() and takes_indices(network) else inputs.to(weight.dtype)
    if inputs.ndim == 0 or len(inputs) == 0:
        raise InputError(f"x has shape {tuple(inputs.shape)}. Give a batch of at least one example.")
    return _finite("x", inputs)


def as_targets(model: Model, y: Any, output_shape: tuple[int, ...]) -> Tensor:
    targets = _as_tensor("y", y, model.any_weight.device)
    if model.loss == "mse":
        if [length for length in targets.shape if length != 1] != [length for length in output_shape if length != 1]:
            raise InputError(f"y has shape {tuple(targets.shape)}, but the network's output has shape {output_shape}.")
        return _finite("y", targets.reshape(output_shape).to(model.any_weight.dtype))
    if len(output_shape) != 2:
        raise InputError(f"cross_entropy needs outputs of shape (batch, classes), but they have shape {output_shape}.")
    examples, classes = output_shape
    if targets.shape != (examples,):
        raise InputError(f"y has shape {tuple(targets.shape)}. Give one class index for each example: ({examples},).")
    labels = _finite("y", targets).long()
    if (labels != targets).any() or labels.min() < 0 or labels.max() >= classes:
        raise InputError(f"y must hold whole numbers from 0 to {classes - 1}, as the network has {classes} outputs.")
    return labels


def _as_tensor(name: str, value: Any, device: torch.device) -> Tensor:
    try:
        # A copy, because the batch is kept as the next context and callers reuse their buffers.
        return value.detach().to(device, copy=True) if torch.is_tensor(value) else _copied(value).to(device)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from None


def _copied(value: Any) -> Tensor:
    """NumPy knows DataFrames and reversed arrays, and torch knows lists of tensors."""
    return torch.from_numpy(np.array(value, order="C")) if hasattr(value, "__array__") else torch.as_tensor(value)


def _finite(name: str, tensor: Tensor) -> Tensor:
    if not (math.isfinite(tensor.sum()) or tensor.isfinite().all()):  # the sum is faster, but can overflow
        row = int((~tensor.isfinite()).nonzero()[0, 0]) if tensor.ndim else 0
        raise InputError(f"{name} holds NaN or infinity in row {row}. Drop or fill that row; nothing was learned.")
    return tensor
