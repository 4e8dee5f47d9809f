"""Times one step of experience replay (`er`) in `tacl.Learner.observe`, and compares it with a plain PyTorch loop.

    python -m benchmarks.replay

Both run on one core, and each reports its best time.
"""

import copy
import random
from functools import partial

import torch
from torch import Tensor, nn

from benchmarks.step import best_times
from tacl import Learner, networks
from tacl.catalog.named_networks import ResNet18

CAPACITY = 500


class PlainReplayLoop:
    """Experience replay with SGD and reservoir sampling. Its memory starts out full, with the examples (`x`, `y`)."""

    def __init__(self, network: nn.Module, x: Tensor, y: Tensor) -> None:
        self.network = network
        self.optimizer = torch.optim.SGD(network.parameters(), lr=0.01)
        self.memory_x = x.clone()
        self.memory_y = y.clone()
        self.examples_seen = len(y)

    def observe(self, x: Tensor, y: Tensor) -> None:
        """Take a step on the batch and on equally many replayed examples, and then update the memory."""
        replayed = torch.randperm(CAPACITY)[: len(y)]
        self.optimizer.zero_grad()
        inputs = torch.cat([x, self.memory_x[replayed]])
        targets = torch.cat([y, self.memory_y[replayed]])
        nn.functional.cross_entropy(self.network(inputs), targets).backward()
        self.optimizer.step()
        for row in range(len(y)):
            self.examples_seen += 1
            slot = random.randrange(self.examples_seen)
            if slot < CAPACITY:
                self.memory_x[slot] = x[row]
                self.memory_y[slot] = y[row]


def main() -> None:
    torch.set_num_threads(1)
    mlp = networks.build(networks.mlp(784, [100, 100], 10), "glorot", torch.default_generator)
    cases = {"MLP": mlp, "MLP as your own module": nn.Sequential(mlp), "resnet18": ResNet18().build((784,), 10)}
    print("| Network | Batch and replay | Ours, ms | Ours / loop |\n" + "|---" * 4 + "|")
    for name, network in cases.items():
        batch_sizes = [10] if name == "resnet18" else [10, 128]
        warm_up_steps = 2 if name == "resnet18" else 50
        for size in batch_sizes:
            x = torch.rand(CAPACITY, 784)
            y = torch.randint(10, (CAPACITY,))
            ours = Learner(network, "er", loss="cross_entropy", capacity=CAPACITY, replay_size=size)
            loop = PlainReplayLoop(copy.deepcopy(network), x, y)
            batch = (x[:size], y[:size])
            steps = {"ours": partial(ours.observe, *batch), "loop": partial(loop.observe, *batch)}
            for _ in range(warm_up_steps):
                steps["ours"]()
            best = best_times(steps, "cpu", budget=4)
            print(f"| {name} | {size} | {best['ours'] * 1e3:.2f} | {best['ours'] / best['loop']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
