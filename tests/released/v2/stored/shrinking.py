"""A whole learner: SGD with a penalty from the module beside it."""

from dataclasses import dataclass

import torch
from penalty import penalty


@dataclass
class Shrinking:
    lr: float = 0.1

    def start(self, network, loss, rng):
        self.network, self.loss = network, loss
        self.optimizer = torch.optim.SGD(network.parameters(), self.lr)

    def predict(self, x):
        return self.network(x)

    def observe(self, x, y):
        self.optimizer.zero_grad()
        (self.loss(self.network(x), y) + penalty(self.network)).backward()
        self.optimizer.step()
