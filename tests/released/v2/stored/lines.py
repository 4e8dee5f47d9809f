"""A benchmark: straight lines through the origin."""

from dataclasses import dataclass

import torch

from tacl import Batch, Problem, Task


@dataclass(frozen=True)
class Lines:
    steepest: float = 1.0

    def build(self, seed, split, data):
        rng = torch.Generator().manual_seed(seed)
        network = torch.nn.Sequential(torch.nn.Linear(1, 1))
        for weights in network.parameters():
            torch.nn.init.normal_(weights, std=0.1, generator=rng)
        tasks = []
        for slope in (self.steepest, -self.steepest):
            train, validation, test = (Batch(x, slope * x) for x in torch.randn(3, 16, 1, generator=rng))
            tasks.append(Task(train, test if split == "test" else validation))
        return Problem(network, "mse", tasks, 8, 3, self.steepest**2)
