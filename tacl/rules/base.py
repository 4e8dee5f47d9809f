"""The contract of a rule: how the vector of meta parameters learns from one batch."""

from __future__ import annotations

from typing import Protocol, TypeAlias

from tacl.core import Tensor, torch
from tacl.objective import Objective

State: TypeAlias = dict[str, Tensor]


class Rule(Protocol):
    def init(self, meta: Tensor) -> State:
        """The state for the initial vector of meta parameters."""

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        """The state after one batch. The tensors of `state` must be left as they are."""

    def estimate(self, state: State) -> Tensor:
        """The vector of meta parameters to predict with."""
