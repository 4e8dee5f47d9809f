from __future__ import annotations

from dataclasses import dataclass

from tacl.core import NonNegative, Positive, Repeats, Tensor, torch
from tacl.model import Batch, Layout, Model, Params, Predictor
from tacl.what_how.base import InnerLoop


@dataclass(frozen=True)
class MetaELLA(InnerLoop):
    """A dictionary L of k sets of weights (section 3.3). The code s mixes them.

    What:  s ← s − λ_in·∇_s (L(f(·; Ls), context) + μ‖s‖₁), from s = 1/k
    How:   f(·; Ls)
    """

    lambda_in: Positive = 0.1
    mu: NonNegative = 0.01
    components: Repeats = 10
    dictionary_scale: Positive = 1.0
    keep_weights: bool = False  # start with Ls at the network's own weights, as pretrained ones need

    def init(self, model: Model, rng: torch.Generator) -> Params:
        def component(weight: Tensor) -> Tensor:
            # Shuffling the initial weights is a fresh draw from their distribution, whatever initialised them.
            shuffled = weight.flatten()[torch.randperm(weight.numel(), generator=rng).to(weight.device)]
            return weight.mean() + self.dictionary_scale * (shuffled - weight.mean())

        rows = torch.stack([torch.cat(list(map(component, model.initial.values()))) for _ in range(self.components)])
        if self.keep_weights:
            rows += Layout(model.initial).flatten(model.initial) - rows.mean(0)
        return {"dictionary": rows}

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        start = {"s": meta["dictionary"].new_full((self.components,), 1 / self.components)}
        return self.descend(model, meta, start, context, lambda code: self.mu * code["s"].abs().sum())

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        return model.predictor(Layout(model.initial).unflatten(code["s"] @ meta["dictionary"]))
