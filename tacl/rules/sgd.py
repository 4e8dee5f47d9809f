"""Stochastic gradient descent as a rule."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Positive, Tensor, torch
from tacl.objective import Objective
from tacl.rules.base import State


@dataclass(frozen=True)
class SGD:
    """Stochastic gradient descent, without momentum.

    With g the meta gradient:

        θ ← θ − lr·g

    Args:
        lr: The learning rate.
    """

    lr: Positive = 0.01

    def init(self, meta: Tensor) -> State:
        """Return the initial state, which holds only `theta`.

        Args:
            meta: The initial meta parameters, `[parameters]`.
        """
        return {"theta": meta}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        """Return the state after one gradient step.

        Args:
            state: The state from `init` or the previous step. It is not modified.
            objective: The loss on the current batch.
            rng: Unused.
        """
        return {"theta": state["theta"] - self.lr * objective.gradient(state["theta"])}

    def estimate(self, state: State) -> Tensor:
        """Return the current θ, `[parameters]`.

        Args:
            state: The state from `init` or `step`.
        """
        return state["theta"]
