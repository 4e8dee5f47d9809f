"""The Adam optimizer as a rule."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Decay, Positive, Tensor, torch
from tacl.objective import Objective
from tacl.rules.base import State


@dataclass(frozen=True)
class Adam:
    """Adam (Kingma and Ba 2014), with their defaults.

    With g the meta gradient at step t:

        m ← β₁·m + (1 − β₁)·g,  v ← β₂·v + (1 − β₂)·g²
        θ ← θ − lr·m̂ / (√v̂ + ε),  m̂ = m / (1 − β₁ᵗ),  v̂ = v / (1 − β₂ᵗ)

    Args:
        lr: The learning rate.
        beta_1: The decay β₁ of the first moment m.
        beta_2: The decay β₂ of the second moment v.
        epsilon: The constant ε that keeps the denominator above zero.
    """

    lr: Positive = 1e-3
    beta_1: Decay = 0.9
    beta_2: Decay = 0.999
    epsilon: Positive = 1e-8

    def init(self, meta: Tensor) -> State:
        """Return the initial state: `theta`, the moments `m` and `v`, and the step count `t`.

        Args:
            meta: The initial meta parameters, `[parameters]`.
        """
        return {"theta": meta, "m": torch.zeros_like(meta), "v": torch.zeros_like(meta), "t": meta.new_zeros(())}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        """Return the state after one Adam step.

        Args:
            state: The state from `init` or the previous step. It is not modified.
            objective: The loss on the current batch.
            rng: Unused.
        """
        g = objective.gradient(state["theta"])
        t = state["t"] + 1
        m = state["m"].lerp(g, 1 - self.beta_1)
        v = state["v"].lerp(g * g, 1 - self.beta_2)
        m_hat = m / (1 - self.beta_1**t)
        v_hat = v / (1 - self.beta_2**t)
        theta = state["theta"] - self.lr * m_hat / (v_hat.sqrt() + self.epsilon)
        return {"theta": theta, "m": m, "v": v, "t": t}

    def estimate(self, state: State) -> Tensor:
        """Return the current θ, `[parameters]`.

        Args:
            state: The state from `init` or `step`.
        """
        return state["theta"]
