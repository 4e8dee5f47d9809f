from __future__ import annotations

from dataclasses import dataclass

from tacl.core import torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.base import InnerLoop


@dataclass(frozen=True)
class MAML(InnerLoop):
    """Finn et al. 2017. The code is the whole set of weights.

    What:  θ ← θ − λ_in·∇_θ L(f(·; θ), context), from θ_init
    How:   f(·; θ)
    """

    def init(self, model: Model, rng: torch.Generator) -> Params:
        return dict(model.initial)

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        return self.descend(model, meta, meta, context)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        return model.predictor(code)
