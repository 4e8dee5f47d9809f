"""An example of a custom network: a frozen pretrained backbone with a trainable head. Needs `pip install timm`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
from torch import Tensor, nn


class GreyToFeatures(nn.Module):
    """Runs an RGB backbone on square grey images, flat or not, whose values are standardised to about 0 ± 1.

    Args:
        backbone: The pretrained network, without its classifier.
        side: The side length of the input images.
        size: The side length to resize them to.
    """

    def __init__(self, backbone: nn.Module, side: int, size: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.side = side
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        """Return the backbone's features, `[batch, features]`."""
        images = nn.functional.interpolate(x.reshape(-1, 1, self.side, self.side), self.size, mode="bilinear")
        features: Tensor = self.backbone(images.expand(-1, 3, -1, -1))
        return features


@dataclass
class Pretrained:
    """Builds the network. Its fields are settings in the YAML.

    Args:
        weights: A name on the Hugging Face Hub, or a folder with config.json and model.safetensors.
        size: The side length to resize the images to.
    """

    weights: str = "timm/resnet18.a1_in1k"
    size: int = 32

    def build(self, input_shape: tuple[int, ...], outputs: int) -> nn.Module:
        """Return a module from inputs `[batch, *input_shape]` to outputs `[batch, outputs]`."""
        source = f"local-dir:{self.weights}" if Path(self.weights).is_dir() else f"hf-hub:{self.weights}"
        backbone: Any = timm.create_model(source, pretrained=True, num_classes=0)
        side = math.isqrt(math.prod(input_shape))
        frozen = GreyToFeatures(backbone, side, self.size).requires_grad_(False)
        # Some models, such as MobileNetV3, have another layer between their features and their classifier.
        width = backbone.head_hidden_size
        # In eval mode the backbone keeps its pretrained BatchNorm statistics.
        return nn.Sequential(frozen.eval(), nn.LayerNorm(width, elementwise_affine=False), nn.Linear(width, outputs))
