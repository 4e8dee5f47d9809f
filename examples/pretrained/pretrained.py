"""A network of your own: a frozen pretrained backbone under a head that learns. Needs `pip install timm`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
from torch import Tensor, nn


class GreyToFeatures(nn.Module):
    """From grey squares with values about 0 ± 1, flat or not."""

    def __init__(self, backbone: nn.Module, side: int, size: int) -> None:
        super().__init__()
        self.backbone, self.side, self.size = backbone, side, size

    def forward(self, x: Tensor) -> Tensor:
        images = nn.functional.interpolate(x.reshape(-1, 1, self.side, self.side), self.size, mode="bilinear")
        features: Tensor = self.backbone(images.expand(-1, 3, -1, -1))
        return features


@dataclass
class Pretrained:
    weights: str = (
        "timm/resnet18.a1_in1k"  # a name on the model hub, or a folder with config.json and model.safetensors
    )
    size: int = 32

    def build(self, input_shape: tuple[int, ...], outputs: int) -> nn.Module:
        source = f"local-dir:{self.weights}" if Path(self.weights).is_dir() else f"hf-hub:{self.weights}"
        backbone: Any = timm.create_model(source, pretrained=True, num_classes=0)
        frozen = GreyToFeatures(backbone, math.isqrt(math.prod(input_shape)), self.size).requires_grad_(False)
        width = backbone.num_features
        # In eval mode the backbone keeps the running statistics that it came with.
        return nn.Sequential(frozen.eval(), nn.LayerNorm(width, elementwise_affine=False), nn.Linear(width, outputs))
