"""The network without task inference, for the baselines."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import BASELINE_CONTEXT_STEPS, Traits, torch
from tacl.model import Batch, Model, Params, Predictor


@dataclass(frozen=True)
class Plain:
    """No task inference: the code is empty, and the meta parameters are the network's weights.

    With a rule, this is ordinary training. For an evaluation with a context, a copy of the learner takes five training
    steps on that context, as the baselines of He et al. do.
    """

    traits = Traits(context_steps=BASELINE_CONTEXT_STEPS)

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the network's initial weights as the meta parameters.

        Args:
            model: The network and its loss.
            rng: Unused.
        """
        return dict(model.initial)

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return an empty code.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            context: Unused.
        """
        return {}

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network with `meta` as its weights.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: Unused.
        """
        return model.predictor(meta)
