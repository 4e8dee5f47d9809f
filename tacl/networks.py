"""The networks of He et al. 2019, as plain `torch.nn.Sequential` modules.

`mlp` and `cnn` return an *architecture*: a list of layers that can be stored as JSON. `build` turns an architecture
into an initialised module, and `architecture_of` recovers it from one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

from tacl.core.errors import InputError
from tacl.core.lazy import torch
from tacl.core.settings import MAX_WEIGHTS

Activation = Literal["relu", "tanh"]
Init = Literal["glorot", "truncated_normal"]

Architecture = list[list[Any]]
"""Layers, each as the name of a `torch.nn` class followed by its arguments: `[["Linear", 4, 2], ["ReLU"]]`."""

# The layers that an architecture can hold, with the constructor arguments that define each.
_LAYER_ARGUMENTS: dict[str, tuple[str, ...]] = {
    "Linear": ("in_features", "out_features"),
    "Conv2d": ("in_channels", "out_channels", "kernel_size"),
    "MaxPool2d": ("kernel_size",),
    "ReLU": (),
    "Tanh": (),
    "Flatten": (),
}
_MAX_IMAGE_CHANNELS = 4  # RGBA


def mlp(inputs: int, hidden: Sequence[int], outputs: int, activation: Activation = "relu") -> Architecture:
    """Return the architecture of a multilayer perceptron from `[batch, inputs]` to `[batch, outputs]`.

    Args:
        inputs: The number of input features.
        hidden: The width of each hidden layer. With none, the network is linear.
        outputs: The number of outputs. No activation follows them.
        activation: `"relu"` or `"tanh"`, after each hidden layer.

    Examples:
        >>> mlp(4, [16], 2)
        [['Linear', 4, 16], ['ReLU'], ['Linear', 16, 2]]
    """
    layers: Architecture = []
    for fan_in, fan_out in pairwise([inputs, *hidden, outputs]):
        layers += [["Linear", fan_in, fan_out], ["Tanh" if activation == "tanh" else "ReLU"]]
    return layers[:-1]


def cnn(
    shape: Sequence[int],
    channels: Sequence[int],
    kernel: int,
    hidden: Sequence[int],
    outputs: int,
    activation: Activation = "relu",
) -> Architecture:
    """Return the architecture of a convolutional network from `[batch, *shape]` to `[batch, outputs]`.

    Each convolution is unpadded, and is followed by a ReLU and a 2×2 max pool. An MLP comes after the last.

    Args:
        shape: The shape of one image, `(channels, height, width)`.
        channels: The output channels of each convolution.
        kernel: The side length of every convolution's kernel.
        hidden: The width of each hidden layer of the MLP.
        outputs: The number of outputs.
        activation: `"relu"` or `"tanh"`, in the MLP only.

    Raises:
        InputError: If the convolutions and pools would shrink the images to nothing.

    Examples:
        >>> cnn((1, 28, 28), channels=[8], kernel=5, hidden=[], outputs=10)
        [['Conv2d', 1, 8, 5], ['ReLU'], ['MaxPool2d', 2], ['Flatten'], ['Linear', 1152, 10]]
    """
    depth, height, width = shape
    layers: Architecture = []
    for out_channels in channels:
        layers += [["Conv2d", depth, out_channels, kernel], ["ReLU"], ["MaxPool2d", 2]]
        depth = out_channels
        height = (height - kernel + 1) // 2
        width = (width - kernel + 1) // 2
        if min(height, width) < 1:
            raise InputError(
                f"Images of {shape[1]}×{shape[2]} are too small for {len(channels)} convolutions of size {kernel}. "
                "Give `channels` fewer entries, or use a smaller `kernel`."
            )
    return [*layers, ["Flatten"], *mlp(depth * height * width, hidden, outputs, activation)]


def refuse_channels_last(shape: Sequence[int]) -> None:
    """Reject images whose shape looks like `(height, width, channels)`.

    Args:
        shape: The shape of one example, without the batch dimension.

    Raises:
        InputError: If there are three dimensions, and the last is small enough to be the channels but the first is not.
    """
    if len(shape) == 3 and shape[2] <= _MAX_IMAGE_CHANNELS < shape[0]:
        raise InputError(f"Images of shape {tuple(shape)} have their channels last. Save x.transpose(0, 3, 1, 2).")


def assemble(architecture: Architecture) -> torch.nn.Sequential:
    """Return the module for an architecture with uninitialised weights, ready for `load_state_dict`.

    Args:
        architecture: The layers, as from `mlp` or `cnn`.

    Raises:
        InputError: If a layer is not supported, or the network would have more than a billion weights.
    """
    if any(kind not in _LAYER_ARGUMENTS for kind, *_ in architecture):
        raise InputError(f"An architecture can hold only these layers: {', '.join(_LAYER_ARGUMENTS)}.")
    with torch.device("meta"):  # allocates nothing, so that the size can be checked first
        layers = [getattr(torch.nn, kind)(*arguments) for kind, *arguments in architecture]
        network = torch.nn.Sequential(*layers)
    weight_count = sum(weight.numel() for weight in network.parameters())
    if weight_count > MAX_WEIGHTS:
        raise InputError(
            f"The network would have {weight_count:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            "Lower `hidden` or `channels`."
        )
    # `to_empty` does the same, but imports SymPy, which takes a second.
    weights = {name: torch.empty(weight.shape, device="cpu") for name, weight in network.named_parameters()}
    network.load_state_dict(weights, assign=True)
    return network


def build(architecture: Architecture, init: Init, rng: torch.Generator) -> torch.nn.Sequential:
    """Return the module for an architecture, with random weights and zero biases.

    Args:
        architecture: The layers, as from `mlp` or `cnn`.
        init: `"glorot"` is Xavier uniform. `"truncated_normal"` has a standard deviation of 1/√fan_in, and is cut off
            at two standard deviations.
        rng: The CPU generator to draw the weights from. The global generator is not used.

    Raises:
        InputError: If a layer is not supported, or the network would have more than a billion weights.

    Examples:
        >>> import torch
        >>> network = build(mlp(4, [16], 2), "glorot", torch.Generator().manual_seed(0))
        >>> network(torch.zeros(5, 4)).shape
        torch.Size([5, 2])
    """
    network = assemble(architecture)
    for parameter in network.parameters():
        if parameter.ndim == 1:
            torch.nn.init.zeros_(parameter)
        elif init == "glorot":
            torch.nn.init.xavier_uniform_(parameter, generator=rng)
        else:
            fan_in = parameter[0].numel()
            std = 1 / math.sqrt(fan_in)
            torch.nn.init.trunc_normal_(parameter, std=std, a=-2 * std, b=2 * std, generator=rng)
    return network


def architecture_of(network: torch.nn.Module) -> Architecture | None:
    """Return the architecture from which `assemble` rebuilds exactly this network, or None if there is none.

    There is none for a network with other layers or layer options, with buffers, hooks or replaced methods, or
    with frozen, shared or renamed weights.

    Args:
        network: Any module.

    Examples:
        >>> from torch import nn
        >>> architecture_of(nn.Sequential(nn.Linear(4, 2), nn.Tanh()))
        [['Linear', 4, 2], ['Tanh']]
        >>> architecture_of(nn.Sequential(nn.Linear(4, 2), nn.Dropout())) is None
        True
    """
    if type(network) is not torch.nn.Sequential or list(network.buffers()):
        return None
    architecture: Architecture = []
    for layer in network:
        kind = type(layer).__name__
        if kind not in _LAYER_ARGUMENTS or type(layer) is not getattr(torch.nn, kind):
            return None
        architecture.append([kind, *(getattr(layer, argument) for argument in _LAYER_ARGUMENTS[kind])])
    if any(map(_is_customised, network.modules())):
        return None
    rebuilt = assemble(architecture)
    if repr(rebuilt) != repr(network):  # the repr shows the other arguments, such as padding
        return None
    trainable = [name for name, parameter in network.named_parameters() if parameter.requires_grad]
    if trainable != [name for name, _ in rebuilt.named_parameters()]:  # shared, frozen or renamed weights
        return None
    return architecture


def _is_customised(module: torch.nn.Module) -> bool:
    """Return whether a module has a hook, or an attribute that may replace a method of its class, such as `forward`."""
    return any(_hook_tables(module)) or any(map(callable, vars(module).values()))


def _hook_tables(module: torch.nn.Module) -> list[dict[int, Any]]:
    return [module._forward_pre_hooks, module._forward_hooks, module._backward_pre_hooks, module._backward_hooks]
