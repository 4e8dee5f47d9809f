"""An example of a custom What & How: Meta-SGD (Li et al. 2017)."""

import math
from dataclasses import dataclass

import torch

from tacl import Batch, Model
from tacl.model import Params, Predictor


@dataclass(frozen=True)
class MetaSGD:
    """MAML with a learned inner step size for every weight. Each field can be fixed, searched or varied in the YAML."""

    lambda_in: float = 0.02  # the initial value of every step size
    inner_steps: int = 2

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the meta parameters, which the rule learns: the weights, and the log of each one's step size."""
        log_steps = {f"step/{name}": torch.full_like(w, math.log(self.lambda_in)) for name, w in model.initial.items()}
        return model.initial | log_steps

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the task code: the weights after a few gradient steps on the context."""
        weights = {name: meta[name] for name in model.initial}
        if context is None:
            return weights

        def inner_loss(weights: Params) -> torch.Tensor:
            return model.batch_loss(model.predictor(weights), context)

        for _ in range(self.inner_steps):
            gradient = torch.func.grad(inner_loss)(weights)  # torch.func lets the meta gradient pass through
            weights = {name: w - meta[f"step/{name}"].exp() * gradient[name] for name, w in weights.items()}
        return weights

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the predictor for a task: the network with the adapted weights."""
        return model.predictor(code)
