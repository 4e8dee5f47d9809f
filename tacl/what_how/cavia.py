"""CAVIA, which adapts to a task through an extra input to the network."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Positive, Width, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.base import InnerLoop
from tacl.what_how.code_layers import init_code_input, with_code_input


@dataclass(frozen=True)
class CAVIA(InnerLoop):
    """Context adaptation via meta-learning (Zintgraf et al. 2019): the task code c is an extra input to the network.

        What:  c ← c − λ_in·∇_c L(f(·, c; θ), context), from c = 0
        How:   f(·, c; θ)

    The code enters at the first fully connected layer that no BatchNorm follows (see `Model.code_bias`).
    The network needs a trainable `Linear` layer with a bias.

    Args:
        lambda_in: The inner step size λ_in.
        inner_steps: The number of inner steps.
        inner_reduction: Whether L is the `"mean"` or the `"sum"` of the context's losses.
        first_order: Treat the inner gradients as constants in the meta gradient, which is cheaper but approximate.
        inner_clip: The greatest length of one inner step, or None for no limit.
        code_size: The length of c.

    Examples:
        >>> import torch
        >>> model = Model(torch.nn.Linear(3, 2), "cross_entropy")
        >>> cavia = CAVIA(code_size=6)
        >>> meta = cavia.init(model, torch.Generator())
        >>> context = Batch(torch.ones(4, 3), torch.tensor([0, 1, 1, 1]))
        >>> code = cavia.what(model, meta, context)
        >>> code["c"].shape
        torch.Size([6])
    """

    lambda_in: Positive = 0.3
    code_size: Width = 16

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the meta parameters: the network's weights, and the weights for the extra input.

        Args:
            model: The network and its loss.
            rng: The CPU generator for the weights of the extra input.
        """
        return model.initial | init_code_input(model, self.code_size, rng)

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the code after the inner steps: `c`, `[code_size]`.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            context: The examples to adapt to, or None to return the initial code.
        """
        initial_code = {"c": model.any_weight.new_zeros(self.code_size)}
        return self.descend(model, meta, initial_code, context)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network with the code as its extra input.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """
        return model.predictor(with_code_input(model, meta, code["c"]))
