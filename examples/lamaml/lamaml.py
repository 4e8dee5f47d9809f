"""An example of a custom learner that can be watched, resumed and saved: La-MAML (Gupta et al. 2020)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call

from tacl import Batch
from tacl.memory import Reservoir

Weights = dict[str, Tensor]


@dataclass
class LaMAML:
    """Look-ahead MAML: replay, with a learned rate for each weight. Each field can be fixed or searched in the YAML.

    It looks ahead by taking a few steps on the new batch, and measures the loss on new and stored examples after each.
    Where those steps hurt the stored examples, the rates shrink. The weights then take one step with the new rates.
    """

    initial_rate: float = 0.03
    rate_lr: float = 1.0  # the learning rate of the rates
    inner_steps: int = 2  # The batch is split into this many parts. The paper takes a step for each example.
    capacity: int = 200  # the largest number of examples to store
    replay_size: int = 10
    clip: float = 2.0  # the largest norm of a gradient

    def start(self, network: torch.nn.Module, loss: Callable[[Tensor, Tensor], Tensor], rng: torch.Generator) -> None:
        """Prepare for a run. Draw all random numbers from `rng`, so that runs are reproducible."""
        self.network = network
        self.loss = loss
        self.rng = rng
        self.weights: Weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
        self.rates = {name: torch.full_like(w, self.initial_rate).requires_grad_() for name, w in self.weights.items()}
        self.memory = Reservoir()

    def predict(self, x: Tensor) -> Tensor:
        """Return the outputs for a batch of inputs."""
        output: Tensor = self.network(x)
        return output

    def observe(self, x: Tensor, y: Tensor) -> None:
        """Learn from one batch: first the rates, and then the weights."""
        batch = Batch(x, y)
        replayed = [Batch(*self.memory.draw(self.replay_size, self.rng))] if self.memory else []
        loss = self.look_ahead(batch, Batch.joined([batch, *replayed]))
        weight_gradients = self.clipped_gradients(loss, self.weights)
        rate_gradients = self.clipped_gradients(loss, self.rates)
        with torch.no_grad():
            for name, weight in self.weights.items():
                self.rates[name].sub_(self.rate_lr * rate_gradients[name])
                weight.sub_(self.rates[name].relu() * weight_gradients[name])
        self.memory = self.memory.offer(batch, self.capacity, self.rng)

    def look_ahead(self, batch: Batch, new_and_stored: Batch) -> Tensor:
        """Return the mean loss on `new_and_stored` after each inner step on `batch`, to first order in the weights."""
        fast: Weights = dict(self.weights)
        losses = []
        for part in zip(batch.x.chunk(self.inner_steps), batch.y.chunk(self.inner_steps), strict=True):
            gradients = torch.autograd.grad(self.loss_at(fast, Batch(*part)), list(fast.values()))
            fast = {
                name: weight - self.rates[name].relu() * gradient.clamp(-self.clip, self.clip)
                for (name, weight), gradient in zip(fast.items(), gradients, strict=True)
            }
            losses.append(self.loss_at(fast, new_and_stored))
        return torch.stack(losses).mean()

    def clipped_gradients(self, loss: Tensor, tensors: Weights) -> Weights:
        """Return the gradients of `loss` by name, scaled down if their norm is above `clip`."""
        gradients = torch.autograd.grad(loss, list(tensors.values()), retain_graph=True)
        scale = (self.clip / torch.nn.utils.get_total_norm(gradients)).clamp(max=1)
        return {name: scale * gradient for name, gradient in zip(tensors, gradients, strict=True)}

    def loss_at(self, weights: Weights, batch: Batch) -> Tensor:
        """Return the loss on `batch` of the network with these weights."""
        return self.loss(functional_call(self.network, weights, batch.x), batch.y)

    def diagnostics(self) -> dict[str, Tensor]:
        """Return numbers to draw as curves. Those that share the part before the "/" share a panel."""
        all_rates = torch.cat([rate.flatten() for rate in self.rates.values()])
        by_layer = {f"rate/{name}": rate.relu().mean() for name, rate in self.rates.items() if rate.ndim > 1}
        return by_layer | {"frozen_share": (all_rates <= 0).float().mean()}

    def state_dict(self) -> dict[str, Any]:
        """Return all that `observe` changes, but for `rng`. With this, a run is checkpointed and saved."""
        return {"network": self.network.state_dict(), "rates": self.rates, "memory": self.memory.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Resume from what `state_dict` returned. `start` has been called."""
        self.network.load_state_dict(state["network"])
        self.rates = {name: rate.requires_grad_() for name, rate in state["rates"].items()}
        self.memory = Reservoir.from_state_dict(state["memory"])
