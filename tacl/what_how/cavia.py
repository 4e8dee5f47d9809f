from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Positive, Width, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.base import InnerLoop
from tacl.what_how.code_layers import init_code_input, with_code_input


@dataclass(frozen=True)
class CAVIA(InnerLoop):
    """Zintgraf et al. 2019. The code is an extra input to the first fully connected layer.

    What:  c ← c − λ_in·∇_c L(f(·, c; θ), context), from c = 0
    How:   f(·, c; θ)
    """

    lambda_in: Positive = 0.3
    code_size: Width = 16

    def init(self, model: Model, rng: torch.Generator) -> Params:
        return model.initial | init_code_input(model, self.code_size, rng)

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        return self.descend(model, meta, {"c": model.any_weight.new_zeros(self.code_size)}, context)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        return model.predictor(with_code_input(model, meta, code["c"]))
