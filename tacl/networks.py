"""The paper's networks, as plain `torch.nn.Sequential` modules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

from tacl.core.errors import InputError
from tacl.core.lazy import torch
from tacl.core.settings import MOST_WEIGHTS

Activation = Literal["relu", "tanh"]
Init = Literal["glorot", "truncated_normal"]
Architecture = list[list[Any]]

# The layers that an architecture can hold, with the constructor arguments that define each.
_LAYER_ARGUMENTS: dict[str, tuple[str, ...]] = {
    "Linear": ("in_features", "out_features"),
    "Conv2d": ("in_channels", "out_channels", "kernel_size"),
    "MaxPool2d": ("kernel_size",),
    "ReLU": (),
    "Tanh": (),
    "Flatten": (),
}


def mlp(inputs: int, hidden: Sequence[int], outputs: int, activation: Activation = "relu") -> Architecture:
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
    """Unpadded convolutions, each with a ReLU and a 2×2 max pool, and then an MLP."""
    depth, height, width = shape
    layers: Architecture = []
    for out_channels in channels:
        layers += [["Conv2d", depth, out_channels, kernel], ["ReLU"], ["MaxPool2d", 2]]
        depth, height, width = out_channels, (height - kernel + 1) // 2, (width - kernel + 1) // 2
        if min(height, width) < 1:
            raise InputError(
                f"Images of {shape[1]}×{shape[2]} are too small for {len(channels)} convolutions of size {kernel}. "
                "Give `channels` fewer entries, or use a smaller `kernel`."
            )
    return [*layers, ["Flatten"], *mlp(depth * height * width, hidden, outputs, activation)]


def refuse_channels_last(shape: Sequence[int]) -> None:
    if len(shape) == 3 and shape[2] <= 4 < shape[0]:
        raise InputError(f"Images of shape {tuple(shape)} have their channels last. Save x.transpose(0, 3, 1, 2).")


def assemble(architecture: Architecture) -> torch.nn.Sequential:
    """The module for an architecture, with its weights left unset."""
    if any(kind not in _LAYER_ARGUMENTS for kind, *_ in architecture):
        raise InputError(f"An architecture holds only these layers: {', '.join(_LAYER_ARGUMENTS)}.")
    with torch.device("meta"):
        network = torch.nn.Sequential(*(getattr(torch.nn, kind)(*arguments) for kind, *arguments in architecture))
    if (weights := sum(weight.numel() for weight in network.parameters())) > MOST_WEIGHTS:
        raise InputError(
            f"That makes {weights:,} weights, and the limit is {MOST_WEIGHTS:,}. Lower `hidden` or `channels`."
        )
    # `to_empty` does the same, and imports SymPy for it, which takes a second.
    network.load_state_dict({name: torch.empty(w.shape) for name, w in network.named_parameters()}, assign=True)
    return network


def build(architecture: Architecture, init: Init, rng: torch.Generator) -> torch.nn.Sequential:
    network = assemble(architecture)
    for parameter in network.parameters():
        if parameter.ndim == 1:
            torch.nn.init.zeros_(parameter)
        elif init == "glorot":
            torch.nn.init.xavier_uniform_(parameter, generator=rng)
        else:
            scale = 1 / math.sqrt(parameter[0].numel())
            torch.nn.init.trunc_normal_(parameter, std=scale, a=-2 * scale, b=2 * scale, generator=rng)
    return network


def architecture_of(network: torch.nn.Module) -> Architecture | None:
    """The architecture from which `assemble` gives exactly this network, if there is one."""
    if type(network) is not torch.nn.Sequential or list(network.buffers()):
        return None
    architecture: Architecture = []
    for layer in network:
        kind = type(layer).__name__
        if kind not in _LAYER_ARGUMENTS or type(layer) is not getattr(torch.nn, kind):
            return None
        architecture.append([kind, *(getattr(layer, argument) for argument in _LAYER_ARGUMENTS[kind])])
    if any(module._forward_hooks or module._forward_pre_hooks for module in network.modules()):
        return None
    # The printed form shows every other argument; the names show shared, frozen or renamed weights.
    rebuilt = assemble(architecture)
    trainable = [name for name, parameter in network.named_parameters() if parameter.requires_grad]
    same = repr(rebuilt) == repr(network) and trainable == [name for name, _ in rebuilt.named_parameters()]
    return architecture if same else None
