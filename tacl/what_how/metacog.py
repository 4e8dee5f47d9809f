from __future__ import annotations

from dataclasses import dataclass

from tacl.core import NonNegative, Positive, Tensor, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.base import InnerLoop


@dataclass(frozen=True)
class MetaCoG(InnerLoop):
    """Context-dependent gating (Eq. 3 and 4). The code is one mask logit for each weight and bias.

    What:  m ← m − λ_in·∇_m (L(f(·; θ ⊙ σ(m)), context) + γ‖σ(m)‖₁), from m = 0
    How:   f(·; θ ⊙ σ(m))

    Args:
        gamma: The weight γ of the penalty on open masks.
        weight_scale: Multiplies the initial weights θ. The masks start at one half, so 2 makes the first predictions
            those of the network as it was given. The paper has no such factor.
    """

    lambda_in: Positive = 1.0
    gamma: NonNegative = 1e-6
    weight_scale: Positive = 1.0

    def init(self, model: Model, rng: torch.Generator) -> Params:
        return {name: self.weight_scale * weight for name, weight in model.initial.items()}

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        def sparsity(logits: Params) -> Tensor:
            return self.gamma * torch.stack([m.sigmoid().sum() for m in logits.values()]).sum()

        start = {name: torch.zeros_like(weight) for name, weight in meta.items()}
        return self.descend(model, meta, start, context, sparsity)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        return model.predictor({name: weight * code[name].sigmoid() for name, weight in meta.items()})
