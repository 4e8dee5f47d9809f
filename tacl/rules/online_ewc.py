"""Online elastic weight consolidation as a rule."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Tensor, autograd_gradient, torch
from tacl.objective import Objective
from tacl.randomness import normal
from tacl.rules.consolidation import Consolidation


@dataclass(frozen=True)
class OnlineEWC(Consolidation):
    """Online elastic weight consolidation (Schwarz et al. 2018): slows down parameters with high Fisher information.

    With g the meta gradient, and ℓ_i the loss of example i, Ω accumulates the diagonal of the empirical Fisher:

        θ ← θ − lr·g / (1 + lr·strength·Ω)
        Ω ← decay·Ω + mean_i (∇ℓ_i)²

    See `Consolidation` for where the step comes from.

    Args:
        lr: The learning rate.
        strength: The weight of the penalty. With 0 this is SGD.
        decay: The share of the importance Ω that is kept at each step. With 1 nothing is forgotten.
    """

    def importance(self, theta: Tensor, objective: Objective, rng: torch.Generator) -> Tensor:
        """Return an unbiased estimate of the diagonal of the empirical Fisher information, `[parameters]`.

        The exact value would take one backward pass per example. With random signs s_i, the cross terms of
        (Σ s_i·∇ℓ_i)² vanish in expectation, so a single pass is enough.

        Args:
            theta: The meta parameters before the step, `[parameters]`.
            objective: The loss on the current batch.
            rng: The generator for the signs.
        """
        signs = normal((objective.examples,), rng, theta).sign()
        signed_gradient = autograd_gradient(lambda theta: signs @ objective.losses(theta).to(signs.dtype), theta)
        return signed_gradient.square() / objective.examples
