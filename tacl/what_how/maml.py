"""MAML as a What & How. With the rule BGD it is the MetaBGD of He et al. 2019."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.base import InnerLoop


@dataclass(frozen=True)
class MAML(InnerLoop):
    """Model-agnostic meta-learning (Finn et al. 2017): the task code is a whole set of weights w.

    The meta parameters θ are the weights that adaptation starts from.

        What:  w ← w − λ_in·∇_w L(f(·; w), context), from w = θ
        How:   f(·; w)

    Args:
        lambda_in: The inner step size λ_in.
        inner_steps: The number of inner steps.
        inner_reduction: Whether L is the `"mean"` or the `"sum"` of the context's losses.
        first_order: Treat the inner gradients as constants in the meta gradient, which is cheaper but approximate.
        inner_clip: The greatest length of one inner step, or None for no limit.

    Examples:
        >>> import torch
        >>> model = Model(torch.nn.Linear(3, 2), "cross_entropy")
        >>> maml = MAML(lambda_in=0.01, inner_steps=3)
        >>> meta = maml.init(model, torch.Generator())
        >>> context = Batch(torch.ones(4, 3), torch.tensor([1, 1, 1, 1]))
        >>> code = maml.what(model, meta, context)
        >>> adapted = maml.how(model, meta, code)
        >>> bool(model.batch_loss(adapted, context) < model.batch_loss(model.predictor(meta), context))
        True
    """

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the network's initial weights as the meta parameters.

        Args:
            model: The network and its loss.
            rng: Unused.
        """
        return dict(model.initial)

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the weights after the inner steps from `meta`.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            context: The examples to adapt to, or None to return the initial code.
        """
        return self.descend(model, meta, meta, context)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network with the adapted weights.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """
        return model.predictor(code)
