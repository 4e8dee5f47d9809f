from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tacl.core import NonNegative, Positive, Tensor, torch
from tacl.objective import Objective
from tacl.rules.base import State


@dataclass(frozen=True)
class Consolidation:
    """A quadratic penalty (strength/2)·Ω·(θ − θ*)², whose anchor θ* and importance Ω move at every step.

    The penalty has no gradient at its anchor, so the step minimises it together with the linearised loss:

        θ ← argmin g·Δ + Δ²/(2·lr) + (strength/2)·Ω·Δ²  =  θ − lr·g / (1 + lr·strength·Ω)
        Ω ← decay·Ω + importance(θ)
    """

    lr: Positive = 0.01
    strength: NonNegative = 0.1
    decay: Annotated[float, Field(ge=0, le=1)] = 0.999

    def importance(self, theta: Tensor, objective: Objective, rng: torch.Generator) -> Tensor:
        raise NotImplementedError

    def init(self, meta: Tensor) -> State:
        return {"theta": meta, "importance": torch.zeros_like(meta)}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        theta, omega = state["theta"], state["importance"]
        return {
            "theta": theta - self.lr * objective.gradient(theta) / (1 + self.lr * self.strength * omega),
            "importance": self.decay * omega + self.importance(theta, objective, rng),
        }

    def estimate(self, state: State) -> Tensor:
        return state["theta"]
