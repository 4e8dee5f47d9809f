from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Positive, Tensor, torch
from tacl.objective import Objective
from tacl.rules.base import State


@dataclass(frozen=True)
class SGD:
    """θ ← θ − lr·g"""

    lr: Positive = 0.01

    def init(self, meta: Tensor) -> State:
        return {"theta": meta}

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        return {"theta": state["theta"] - self.lr * objective.gradient(state["theta"])}

    def estimate(self, state: State) -> Tensor:
        return state["theta"]
