from __future__ import annotations

from dataclasses import dataclass

from tacl.core import BASELINE_CONTEXT_STEPS, Traits, torch
from tacl.model import Batch, Model, Params, Predictor


@dataclass(frozen=True)
class Plain:
    """No task inference: the code is empty and the meta parameters are the network's weights."""

    traits = Traits(context_steps=BASELINE_CONTEXT_STEPS)

    def init(self, model: Model, rng: torch.Generator) -> Params:
        return dict(model.initial)

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        return {}

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        return model.predictor(meta)
