"""The update that online EWC and MAS share, in a form that needs no task boundaries."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tacl.core import NonNegative, Positive, Tensor, torch
from tacl.objective import Objective
from tacl.rules.base import State


@dataclass(frozen=True)
class Consolidation:
    """Base class of the rules that slow down important parameters. Subclasses define `importance`.

    The loss gets a quadratic penalty (strength/2)·Ω·(θ − θ*)². With no task boundaries, the anchor θ* and the
    importance Ω move at every step. A penalty has no gradient at its own anchor, so the step Δ minimises it together
    with the linearised loss, where g is the meta gradient:

        θ ← θ + argmin g·Δ + Δ²/(2·lr) + (strength/2)·Ω·Δ²  =  θ − lr·g / (1 + lr·strength·Ω)
        Ω ← decay·Ω + importance(θ)

    Args:
        lr: The learning rate.
        strength: The weight of the penalty. With 0 this is SGD.
        decay: The share of the importance Ω that is kept at each step. With 1 nothing is forgotten.
    """

    lr: Positive = 0.01
    strength: NonNegative = 0.1
    decay: Annotated[float, Field(ge=0, le=1)] = 0.999

    def importance(self, theta: Tensor, objective: Objective, rng: torch.Generator) -> Tensor:
        """Return how important each parameter is for the current batch, `[parameters]`. No entry may be negative.

        Args:
            theta: The meta parameters before the step, `[parameters]`.
            objective: The loss on the current batch.
            rng: The generator for any random draws.
        """
        raise NotImplementedError

    def init(self, meta: Tensor) -> State:
        """Return the initial state: `theta`, and an `importance` Ω of zero.

        Args:
            meta: The initial meta parameters, `[parameters]`.
        """
        return {"theta": meta, "importance": torch.zeros_like(meta)}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        """Return the state after one penalised gradient step and one update of Ω.

        Args:
            state: The state from `init` or the previous step. It is not modified.
            objective: The loss on the current batch.
            rng: The generator to pass to `importance`.
        """
        theta, omega = state["theta"], state["importance"]
        return {
            "theta": theta - self.lr * objective.gradient(theta) / (1 + self.lr * self.strength * omega),
            "importance": self.decay * omega + self.importance(theta, objective, rng),
        }

    def estimate(self, state: State) -> Tensor:
        """Return the current θ, `[parameters]`.

        Args:
            state: The state from `init` or `step`.
        """
        return state["theta"]

    def diagnostics(self, state: State) -> dict[str, Tensor]:
        """Return the least and the mean share of `lr` that the penalty leaves to a parameter.

        Args:
            state: The state from `init` or `step`.
        """
        shares = 1 / (1 + self.lr * self.strength * state["importance"])
        return {"lr_ratio/min": shares.min(), "lr_ratio/mean": shares.mean()}
