"""A learner of your own: SGD on each batch together with a sample of a reservoir of old examples."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Replay:
    lr: float = 0.1  # each field can be fixed or searched in the YAML
    capacity: int = 200

    def start(self, network: torch.nn.Module, loss: Callable[[Tensor, Tensor], Tensor], rng: torch.Generator) -> None:
        self.network, self.loss, self.rng = network, loss, rng
        self.optimizer = torch.optim.SGD(network.parameters(), self.lr)
        self.memory: list[tuple[Tensor, Tensor]] = []
        self.seen = 0

    def predict(self, x: Tensor) -> Tensor:
        output: Tensor = self.network(x)
        return output

    def observe(self, x: Tensor, y: Tensor) -> None:
        new = list(zip(x, y, strict=True))
        old = [self.memory[i] for i in torch.randperm(len(self.memory), generator=self.rng)[: len(new)].tolist()]
        inputs, targets = (torch.stack(part) for part in zip(*new, *old, strict=True))
        self.optimizer.zero_grad()
        self.loss(self.network(inputs), targets).backward()
        self.optimizer.step()
        for example, draw in zip(new, torch.rand(len(new), generator=self.rng).tolist(), strict=True):
            self.seen += 1
            if len(self.memory) < self.capacity:
                self.memory.append(example)
            elif (slot := int(draw * self.seen)) < self.capacity:
                self.memory[slot] = example
