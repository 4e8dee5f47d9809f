"""A step of `er` through `tacl.Learner.observe`, beside a hand-written torch loop. One core, each side's best time.

python -m benchmarks.replay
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


class Loop:
    def __init__(self, network: nn.Module, x: Tensor, y: Tensor) -> None:
        self.network, self.optimizer = network, torch.optim.SGD(network.parameters(), 0.01)
        self.x, self.y, self.seen = x.clone(), y.clone(), len(y)

    def observe(self, x: Tensor, y: Tensor) -> None:
        drawn = torch.randperm(CAPACITY)[: len(y)]
        self.optimizer.zero_grad()
        nn.functional.cross_entropy(
            self.network(torch.cat([x, self.x[drawn]])), torch.cat([y, self.y[drawn]])
        ).backward()
        self.optimizer.step()
        for row in range(len(y)):
            self.seen += 1
            if (place := random.randrange(self.seen)) < CAPACITY:
                self.x[place], self.y[place] = x[row], y[row]


def main() -> None:
    torch.set_num_threads(1)
    mlp = networks.build(networks.mlp(784, [100, 100], 10), "glorot", torch.default_generator)
    cases = {"MLP": mlp, "MLP as your own module": nn.Sequential(mlp), "resnet18": ResNet18().build((784,), 10)}
    print("| Network | Batch and replay | Ours, ms | Times the loop's |\n" + "|---" * 4 + "|")
    for name, network in cases.items():
        for size in [10] if name == "resnet18" else [10, 128]:
            x, y = torch.rand(CAPACITY, 784), torch.randint(10, (CAPACITY,))
            ours = Learner(network, "er", loss="cross_entropy", capacity=CAPACITY, replay_size=size)
            loop, batch = Loop(copy.deepcopy(network), x, y), (x[:size], y[:size])
            steps = {"ours": partial(ours.observe, *batch), "loop": partial(loop.observe, *batch)}
            for _ in range(2 if name == "resnet18" else 50):
                steps["ours"]()
            best = best_times(steps, "cpu", budget=4)
            print(f"| {name} | {size} | {best['ours'] * 1e3:.2f} | {best['ours'] / best['loop']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
