"""Networks that `network:` can name in place of a benchmark's own."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from tacl import networks
from tacl.core import InputError, torch, torchvision

_RECIPE = "tacl_recipe"


@dataclass(frozen=True)
class ResNet18:
    """ResNet-18 (He et al. 2016) as used for 32×32 images: a 3×3 first convolution with stride 1, and no first pool."""

    def build(self, input_shape: tuple[int, ...], outputs: int) -> torch.nn.Module:
        networks.refuse_channels_last(input_shape)
        shape = _with_channels(input_shape)
        if len(shape) != 3:
            raise InputError(f"resnet18 takes images, and an example has shape {input_shape}. Name another network.")
        resnet = torchvision.models.resnet18(num_classes=outputs)
        resnet.conv1 = torch.nn.Conv2d(shape[0], 64, 3, padding=1, bias=False)
        resnet.maxpool = torch.nn.Identity()
        network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Unflatten(1, shape), resnet)
        vars(network)[_RECIPE] = ["resnet18", list(input_shape), outputs]
        return network


NETWORKS: dict[str, type] = {"resnet18": ResNet18}


def recipe_of(network: torch.nn.Module) -> list[Any] | None:
    """Return the arguments of `from_recipe` that rebuild a built-in network, or None for any other network."""
    return vars(network).get(_RECIPE)


def from_recipe(name: str, input_shape: list[int], outputs: int) -> torch.nn.Module:
    """Return the built-in network `name`, with new weights."""
    network: torch.nn.Module = NETWORKS[name]().build(tuple(input_shape), outputs)
    return network


def _with_channels(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Read a flat square or a two-dimensional example as an image with one channel."""
    side = math.isqrt(shape[0])
    if shape == (side**2,):
        return 1, side, side
    return (1, *shape) if len(shape) == 2 else shape
