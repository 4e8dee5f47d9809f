"""How far a sweep has come, and how long the rest may take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sweeps.search import racing
from sweeps.search.group import Group
from sweeps.search.standings import Standings
from sweeps.spec import LearnerSpec, Stage, split_of
from sweeps.state import SeedRun
from tacl.benchmarks.base import Split

EARLIER_RUNS = "earlier runs"  # the best source of a Timing


@dataclass(frozen=True)
class LearnerProgress:
    learner: LearnerSpec
    configs: int
    budget: int
    done: int
    remaining: int
    diverged: int
    failed: int
    best: Group | None

    @classmethod
    def of(cls, standings: Standings, learner: LearnerSpec, searched: list[Group] | None = None) -> LearnerProgress:
        spec = standings.spec
        searched = standings.searched(learner) if searched is None else searched
        best, (budget, seeds) = standings.best(searched), standings.budget(learner)
        fresh = [g for g in (best and standings.group(best.config, "final"), standings.reference(learner)) if g]
        groups = [*searched, *fresh]
        remaining = sum(len(group.due) for group in searched)
        if not spec.options.racing:
            remaining += max(0, budget - len(searched)) * seeds
        elif len(searched) < budget or not all(group.settled for group in searched):
            planned = racing.planned_runs(max(budget, len(searched)), seeds) - sum(len(g.costs) for g in searched)
            remaining = max(planned, remaining + max(0, budget - len(searched)))
        return cls(
            learner,
            configs=sum(bool(group.costs) and not group.due for group in searched),
            budget=budget,
            done=sum(len(group.results) for group in groups),
            remaining=remaining + spec.fresh_runs(learner) - sum(len(group.results) for group in fresh),
            diverged=sum(group.diverged for group in groups),
            failed=sum(len(group.failed) for group in groups),
            best=best,
        )


class Timing(NamedTuple):
    seconds: float  # for a run
    source: str


class Pace:
    """Seconds for a run of each learner: the mean of those that have gone to the end, or else a first measurement.

    Test runs are timed apart from the search's, since they evaluate more.
    """

    def __init__(self, measured: Mapping[str, float]) -> None:
        self._measured = dict(measured)
        self._seconds: dict[str, dict[Split, list[float]]] = {}

    def add(self, run: SeedRun) -> None:
        if run.status == "ok" and not run.resumed_at_step:
            self._seconds.setdefault(run.job.learner, {}).setdefault(split_of(run.job.stage), []).append(run.seconds)

    def guess(self, learner: str, seconds: float) -> None:
        self._measured[learner] = seconds

    def seconds(self, learner: str, stage: Stage) -> float:
        """Return the expected length of a run: the others' for a learner of which nothing is known, and 0 at first."""
        if by_split := self._seconds.get(learner):
            return fmean(by_split.get(split_of(stage)) or next(iter(by_split.values())))
        if learner in self._measured:
            return self._measured[learner]
        others = [self.seconds(other, stage) for other in self._measured.keys() | self._seconds.keys()]
        return fmean(others) if others else 0

    def seconds_left(self, progress: list[LearnerProgress], slots: int) -> float | None:
        if not (slots and (self._measured or self._seconds)):
            return None
        return sum(each.remaining * self.seconds(each.learner.label, "search") for each in progress) / slots
