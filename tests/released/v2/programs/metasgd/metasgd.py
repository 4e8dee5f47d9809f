"""A What & How of your own: Meta-SGD (Li et al. 2017), which learns an inner step size for every weight."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from tacl import Batch, Model

Params = dict[str, torch.Tensor]


@dataclass(frozen=True)
class MetaSGD:
    lambda_in: float = 0.02  # each field can be fixed, searched or varied in the YAML
    inner_steps: int = 2

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """All that the rule learns: the weights, and the log of each one's step size."""
        log_steps = {f"step/{name}": torch.full_like(w, math.log(self.lambda_in)) for name, w in model.initial.items()}
        return model.initial | log_steps

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """The task code is the adapted weights. Take gradients with torch.func.grad, so that the rule sees through."""
        weights = {name: meta[name] for name in model.initial}
        if context is None:
            return weights
        for _ in range(self.inner_steps):
            gradient = torch.func.grad(lambda w: model.batch_loss(model.predictor(w), context))(weights)
            weights = {name: w - meta[f"step/{name}"].exp() * gradient[name] for name, w in weights.items()}
        return weights

    def how(self, model: Model, meta: Params, code: Params) -> Callable[[torch.Tensor], torch.Tensor]:
        return model.predictor(code)
