"""The interface of a rule, which updates the vector of meta parameters from one batch at a time."""

from __future__ import annotations

from typing import Protocol, TypeAlias

from tacl.core import Tensor, torch
from tacl.objective import Objective

State: TypeAlias = dict[str, Tensor]
"""Everything that a rule carries from step to step, as tensors by name."""


class Rule(Protocol):
    """A functional optimizer for the flat vector of meta parameters θ.

    The rule itself holds only settings. All that changes is in the state, so that a learner is cheap to copy and can be
    saved. Any object with these three methods will do.

    A rule may also have a method `diagnostics(state)` that returns numbers by name. A run draws them as curves.

    Examples:
        >>> class SignSGD:
        ...     def init(self, meta):
        ...         return {"theta": meta}
        ...
        ...     def step(self, state, objective, rng):
        ...         return {"theta": state["theta"] - 0.01 * objective.gradient(state["theta"]).sign()}
        ...
        ...     def estimate(self, state):
        ...         return state["theta"]
        >>> from tacl.contracts import check_rule
        >>> check_rule(SignSGD())
    """

    def init(self, meta: Tensor) -> State:
        """Return the initial state.

        Args:
            meta: The initial meta parameters, `[parameters]`.
        """

    def step(self, state: State, objective: Objective, rng: torch.Generator) -> State:
        """Return the state after one batch.

        Args:
            state: The state from `init` or the previous step. Its tensors must not be modified in place.
            objective: The loss on the current batch.
            rng: The generator for any random draws, on the device of the batch.
        """

    def estimate(self, state: State) -> Tensor:
        """Return the meta parameters to predict with, `[parameters]`.

        Args:
            state: The state from `init` or `step`.
        """
