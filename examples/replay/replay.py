"""An example of a custom learner: experience replay, written as an ordinary PyTorch training step."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Replay:
    """SGD on each batch together with as many stored examples. Each field can be fixed or searched in the YAML."""

    lr: float = 0.1
    capacity: int = 200  # the largest number of examples to store

    def start(self, network: torch.nn.Module, loss: Callable[[Tensor, Tensor], Tensor], rng: torch.Generator) -> None:
        """Prepare for a run. Draw all random numbers from `rng`, so that runs are reproducible."""
        self.network = network
        self.loss = loss
        self.rng = rng
        self.optimizer = torch.optim.SGD(network.parameters(), self.lr)
        self.memory: list[tuple[Tensor, Tensor]] = []
        self.seen = 0

    def predict(self, x: Tensor) -> Tensor:
        """Return the outputs for a batch of inputs."""
        output: Tensor = self.network(x)
        return output

    def observe(self, x: Tensor, y: Tensor) -> None:
        """Learn from one batch."""
        new = list(zip(x, y, strict=True))
        rows = torch.randperm(len(self.memory), generator=self.rng, device="cpu")[: len(new)].tolist()
        examples = new + [self.memory[row] for row in rows]
        inputs = torch.stack([example_x for example_x, _ in examples])
        targets = torch.stack([example_y for _, example_y in examples])
        self.optimizer.zero_grad()
        self.loss(self.network(inputs), targets).backward()
        self.optimizer.step()
        self.store(new)

    def store(self, new: list[tuple[Tensor, Tensor]]) -> None:
        """Keep the memory a uniform sample of all the examples so far, by reservoir sampling."""
        for example, uniform in zip(new, torch.rand(len(new), generator=self.rng, device="cpu").tolist(), strict=True):
            self.seen += 1
            slot = int(uniform * self.seen)
            if len(self.memory) < self.capacity:
                self.memory.append(example)
            elif slot < self.capacity:
                self.memory[slot] = example
