"""Checks on a user's network and batches, each with the reason for a refusal."""

from __future__ import annotations

import math
from typing import Any

from tacl.core import InputError, Model, Tensor, torch


def refuse_stateful_layers(network: torch.nn.Module) -> None:
    for name, layer in network.named_modules():
        if getattr(layer, "track_running_stats", False):
            raise InputError(
                f"Layer {name!r} keeps running statistics. They would follow the latest task, outside the protection "
                "of the rule. Use LayerNorm or GroupNorm, or pass track_running_stats=False."
            )
        if isinstance(layer, torch.nn.modules.dropout._DropoutNd) and layer.p > 0:
            raise InputError(
                f"Layer {name!r} is dropout. Its masks would differ between the steps of the inner loop, which the "
                "meta gradient differentiates through. Remove it, or set p=0."
            )


def probe(model: Model, x: Tensor) -> Tensor:
    """The network's output on `x`, after making sure that it is a pure function of its weights."""
    buffers = {name: buffer.clone() for name, buffer in model.network.named_buffers()}
    with torch.random.fork_rng(devices=[x.device] if x.is_cuda else []):
        randomness = _random_state(x)
        try:
            output = model(model.initial | buffers, x)
        except (RuntimeError, IndexError, ValueError) as error:
            raise InputError(f"The network can't take x of shape {tuple(x.shape)}: {error}") from None
        if not torch.equal(randomness, _random_state(x)):
            raise InputError(
                "The network draws random numbers, as dropout does, so runs would not repeat. Remove that."
            )
    if not all(torch.equal(buffers[name], buffer) for name, buffer in model.network.named_buffers()):
        raise InputError("The network writes to a buffer, which no rule would protect. Only constant buffers work.")
    if not torch.is_tensor(output) or output.ndim == 0 or len(output) != len(x):
        raise InputError(
            f"The network must return one tensor with a row for each of the {len(x)} examples. "
            "Does x lack its batch dimension? A single example is x[None]."
        )
    return output


def _random_state(x: Tensor) -> Tensor:
    return torch.cuda.get_rng_state(x.device) if x.is_cuda else torch.get_rng_state()


def as_inputs(model: Model, x: Any, takes_indices: bool) -> Tensor:
    inputs, weight = _as_tensor("x", x, model), model.any_weight
    inputs = inputs if takes_indices and not inputs.is_floating_point() else inputs.to(weight.dtype)
    if inputs.ndim == 0 or len(inputs) == 0:
        raise InputError(f"x has shape {tuple(inputs.shape)}. Give a batch of at least one example.")
    return _finite("x", inputs)


def as_targets(model: Model, y: Any, output_shape: tuple[int, ...]) -> Tensor:
    targets = _as_tensor("y", y, model)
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


def _as_tensor(name: str, value: Any, model: Model) -> Tensor:
    try:
        # A copy, because the batch is kept as the next context and callers reuse their buffers.
        return torch.as_tensor(value).detach().to(model.any_weight.device, copy=True)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from None


def _finite(name: str, tensor: Tensor) -> Tensor:
    if not (math.isfinite(tensor.sum()) or tensor.isfinite().all()):  # the sum is faster, but can overflow
        row = int((~tensor.isfinite()).nonzero()[0, 0]) if tensor.ndim else 0
        raise InputError(f"{name} holds NaN or infinity in row {row}. Drop or fill that row; nothing was learned.")
    return tensor
