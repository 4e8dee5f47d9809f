"""A network whose widths stand in a file."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch


@dataclass
class Net:
    widths: str = ""

    def build(self, input_shape, outputs):
        layers, inputs = [], math.prod(input_shape)
        for width in map(int, Path(self.widths).read_text().split()):
            layers += [torch.nn.Linear(inputs, width), torch.nn.Tanh()]
            inputs = width
        return torch.nn.Sequential(*layers, torch.nn.Linear(inputs, outputs))
