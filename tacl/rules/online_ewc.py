from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Tensor, autograd_gradient, torch
from tacl.objective import Objective
from tacl.randomness import normal
from tacl.rules.consolidation import Consolidation


@dataclass(frozen=True)
class OnlineEWC(Consolidation):
    """Schwarz et al. 2018. Importance is the diagonal of the empirical Fisher information, mean_i (∇ℓ_i)².

    With random signs s_i the cross terms of (Σ s_i·∇ℓ_i)² vanish in expectation, so one backward pass estimates
    it without bias where the exact value would take one for each example.
    """

    def importance(self, theta: Tensor, objective: Objective, rng: torch.Generator) -> Tensor:
        signs = normal((objective.examples,), rng, theta).sign()
        signed_gradient = autograd_gradient(lambda theta: signs @ objective.losses(theta).to(signs.dtype), theta)
        return signed_gradient.square() / objective.examples
