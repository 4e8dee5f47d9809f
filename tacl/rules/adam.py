from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Decay, Positive, Tensor, torch
from tacl.objective import Objective
from tacl.rules.base import State


@dataclass(frozen=True)
class Adam:
    """Kingma and Ba 2014, with their defaults.

    m ← β₁·m + (1 − β₁)·g,  v ← β₂·v + (1 − β₂)·g²
    θ ← θ − lr·m̂ / (√v̂ + ε),  m̂ = m / (1 − β₁ᵗ),  v̂ = v / (1 − β₂ᵗ)
    """

    lr: Positive = 1e-3
    beta_1: Decay = 0.9
    beta_2: Decay = 0.999
    epsilon: Positive = 1e-8

    def init(self, meta: Tensor) -> State:
        return {"theta": meta, "m": torch.zeros_like(meta), "v": torch.zeros_like(meta), "t": meta.new_zeros(())}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        g, t = objective.gradient(state["theta"]), state["t"] + 1
        m = state["m"].lerp(g, 1 - self.beta_1)
        v = state["v"].lerp(g * g, 1 - self.beta_2)
        m_hat, v_hat = m / (1 - self.beta_1**t), v / (1 - self.beta_2**t)
        return {"theta": state["theta"] - self.lr * m_hat / (v_hat.sqrt() + self.epsilon), "m": m, "v": v, "t": t}

    def estimate(self, state: State) -> Tensor:
        return state["theta"]
