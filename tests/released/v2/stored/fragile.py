"""A whole learner that fails as it is told to."""

import os
from dataclasses import dataclass

import torch


@dataclass
class Fragile:
    fault: str = "none"

    def start(self, network, loss, rng):
        self.network, self.loss = network, loss
        self.optimizer = torch.optim.SGD(network.parameters(), 0.1)

    def predict(self, x):
        return self.network(x)

    def observe(self, x, y):
        if self.fault == "raises":
            raise ValueError("this learner was told to raise")
        if self.fault == "exits":
            os._exit(1)
        self.optimizer.zero_grad()
        self.loss(self.network(x), y).backward()
        self.optimizer.step()
