"""MetaCoG, which adapts to a task by masking the network's weights."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import NonNegative, Positive, Tensor, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.base import InnerLoop


@dataclass(frozen=True)
class MetaCoG(InnerLoop):
    """Context-dependent gating (He et al. 2019, Eq. 3 and 4): the task code is a mask logit for each weight and bias.

    The meta parameters θ are the weights. With m the logits, and σ the sigmoid:

        What:  m ← m − λ_in·∇_m (L(f(·; θ ⊙ σ(m)), context) + γ‖σ(m)‖₁), from m = 0
        How:   f(·; θ ⊙ σ(m))

    Args:
        lambda_in: The inner step size λ_in.
        inner_steps: The number of inner steps.
        inner_reduction: Whether L is the `"mean"` or the `"sum"` of the context's losses.
        first_order: Treat the inner gradients as constants in the meta gradient, which is cheaper but approximate.
        inner_clip: The greatest length of one inner step, or None for no limit.
        gamma: The weight γ of the L1 penalty on the masks.
        weight_scale: Multiplies the initial weights θ. The masks start at one half, so 2 makes the first predictions
            those of the network as it was given. He et al. have no such factor.

    Examples:
        >>> import torch
        >>> model = Model(torch.nn.Linear(3, 2), "cross_entropy")
        >>> metacog = MetaCoG()
        >>> meta = metacog.init(model, torch.Generator())
        >>> context = Batch(torch.ones(4, 3), torch.tensor([0, 1, 1, 1]))
        >>> code = metacog.what(model, meta, context)
        >>> {name: tuple(logits.shape) for name, logits in code.items()}
        {'weight': (2, 3), 'bias': (2,)}
    """

    lambda_in: Positive = 1.0
    gamma: NonNegative = 1e-6
    weight_scale: Positive = 1.0

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the network's initial weights, times `weight_scale`, as the meta parameters.

        Args:
            model: The network and its loss.
            rng: Unused.
        """
        return {name: self.weight_scale * weight for name, weight in model.initial.items()}

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the mask logits after the inner steps, with the names and shapes of the weights.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            context: The examples to adapt to, or None to return the initial code.
        """

        def l1_penalty(logits: Params) -> Tensor:
            return self.gamma * torch.stack([m.sigmoid().sum() for m in logits.values()]).sum()

        initial_logits = {name: torch.zeros_like(weight) for name, weight in meta.items()}
        return self.descend(model, meta, initial_logits, context, l1_penalty)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network with each weight multiplied by the sigmoid of its logit.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """
        return model.predictor({name: weight * code[name].sigmoid() for name, weight in meta.items()})

    def diagnostics(self, model: Model, meta: Params, code: Params) -> dict[str, Tensor]:
        """Return the standard deviation of the masks, which is 0 if they have stayed at one half.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """
        return {"mask_std": torch.cat([logits.flatten() for logits in code.values()]).sigmoid().std()}
