"""Schedulers decide which configs of a search run on which seeds. A sampler decides only their values."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from sweeps.search.group import RunGroup


class Budget(NamedTuple):
    """The size of one learner's search: its configs, and the validation seeds that the best of them get."""

    configs: int
    seeds: int


class Round(NamedTuple):
    """A step of a search, by the end of which `configs` configs have each run on `seeds` seeds."""

    configs: int
    seeds: int


@dataclass(frozen=True)
class Scheduler(ABC):
    """A pure function from a search's history to its next runs.

    It keeps no state and stores no decisions, so the answer is the same after any kill or change of ranges.
    A `TimeLimit` wraps any scheduler, by choosing its budget.
    """

    budget: Budget

    @abstractmethod
    def rounds(self) -> list[Round]:
        """Return the plan. A round starts when the one before it has ended."""

    @abstractmethod
    def schedule(self, groups: list[RunGroup]) -> list[RunGroup]:
        """Return the search's configs with `seed_budget` and `dropped` set. Their `due` seeds are the next runs."""

    @abstractmethod
    def runs_remaining(self, groups: list[RunGroup]) -> int:
        """Return how many more runs the search is planned to take, given its scheduled configs."""

    @property
    def shared_seeds(self) -> int:
        """How many seeds every config gets. Only scores on these are comparable between all configs."""
        return self.rounds()[0].seeds

    def with_budget(self, budget: Budget) -> Self:
        return replace(self, budget=budget)


class AllSeeds(Scheduler):
    """Runs every config on every seed."""

    def rounds(self) -> list[Round]:
        return [Round(*self.budget)]

    def schedule(self, groups: list[RunGroup]) -> list[RunGroup]:
        return groups

    def runs_remaining(self, groups: list[RunGroup]) -> int:
        configs_to_propose = max(0, self.budget.configs - len(groups))
        return sum(len(group.due) for group in groups) + configs_to_propose * self.budget.seeds
