"""Checks on a user's network and batches, each with the reason for a refusal."""

from __future__ import annotations

import math
from contextlib import ExitStack
from functools import partial
from typing import Any

from tacl.core import InputError, LossName, Model, Modes, Tensor, seeded_torch, torch


def fitted(network: torch.nn.Module, loss: LossName, x: Tensor) -> Model:
    """The model, with its fully connected layers in the order in which it uses them on `x`."""
    model, outputs, normalised = Model(network, loss), dict[str, Tensor](), set[str]()

    def watch(name: str, learns: bool, layer: torch.nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if name in model.layers:
            outputs[name] = output
        elif learns or layer.running_mean is None:
            normalised.update(earlier for earlier, result in outputs.items() if result is inputs[0])

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if name in model.layers or isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
                hooks.enter_context(layer.register_forward_hook(partial(watch, name, layer.training)))
        probe(model, x)
    return Model(network, loss, {name: name in normalised for name in outputs} or None)


def probe(model: Model, x: Tensor) -> Tensor:
    """The network's prediction on `x`, after making sure that it is a pure function of the weights and one row."""
    buffers = {name: buffer.clone() for name, buffer in model.network.named_buffers()}
    predict = Modes(model).predicting(buffers).predictor(model.initial)
    with seeded_torch(0, x.device) as rng, torch.no_grad():
        unused = rng.get_state()
        try:
            output, among_its_like = predict(x), predict(x[[0] * len(x)])
        except (RuntimeError, IndexError, ValueError) as error:
            raise InputError(f"The network can't take x of shape {tuple(x.shape)}: {error}") from None
        if not torch.equal(unused, rng.get_state()):
            raise InputError(
                "The network draws random numbers in eval mode, so a prediction would not repeat. "
                "Draw them only if self.training, as in F.dropout(x, p, self.training)."
            )
    for name, buffer in model.network.named_buffers():
        if not torch.equal(buffers[name], buffer):
            raise InputError(f"The network writes to its buffer {name!r} in eval mode. Write only if self.training.")
    if not torch.is_tensor(output) or output.ndim == 0 or len(output) != len(x):
        raise InputError(
            f"The network must return one tensor with a row for each of the {len(x)} examples. "
            "Does x lack its batch dimension? A single example is x[None]."
        )
    if (output[0] - among_its_like[0]).norm() > 0.01 * output[0].norm() + 1e-6:
        raise InputError(
            "The network's output for a row depends on the other rows of its batch, so a score would depend on their "
            "order. Normalise with a BatchNorm layer, and pass batch_first=True to recurrent and attention layers."
        )
    return output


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
