from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Tensor, autograd_gradient, torch
from tacl.objective import Objective
from tacl.rules.consolidation import Consolidation


@dataclass(frozen=True)
class MAS(Consolidation):
    """Memory aware synapses, Aljundi et al. 2018. Importance is the output's sensitivity, |∇ mean_i ‖f(x_i)‖²|.

    They take the absolute value for each example, which would cost a backward pass for each.
    """

    def importance(self, theta: Tensor, objective: Objective, rng: torch.Generator) -> Tensor:
        sensitivity = autograd_gradient(lambda theta: objective.outputs(theta).square().sum(), theta)
        return sensitivity.abs() / objective.examples
