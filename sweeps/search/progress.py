"""How far a sweep has come, and how long the rest may take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sweeps.search.group import Group
from sweeps.search.standings import Standings
from sweeps.spec import LearnerSpec
from sweeps.state import SeedRun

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
        best, budget = standings.best(searched), standings.budget(learner)
        fresh = [g for g in (best and standings.group(best.config, "final"), standings.reference(learner)) if g]
        groups = [*searched, *fresh]
        remaining = sum(len(group.due) for group in searched)
        if not spec.options.racing:
            remaining += max(0, budget - len(searched)) * spec.options.seeds
        elif len(searched) < budget or not all(group.settled for group in searched):
            planned = standings.search_runs(max(budget, len(searched))) - sum(len(group.costs) for group in searched)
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
    """Seconds for a run of each learner: the mean of those that have gone to the end, or else a first measurement."""

    def __init__(self, measured: Mapping[str, float]) -> None:
        self._measured = dict(measured)
        self._seconds: dict[str, float] = {}
        self._runs: Counter[str] = Counter()

    def add(self, run: SeedRun) -> None:
        if run.status == "ok" and not run.resumed_at_step:
            self._seconds[run.job.learner] = self._seconds.get(run.job.learner, 0) + run.seconds
            self._runs[run.job.learner] += 1

    def guess(self, learner: str, seconds: float) -> None:
        self._measured[learner] = seconds

    def seconds_per_run(self, learner: str) -> float | None:
        """For a learner of which nothing is known yet, that of the others."""
        known = self._measured | {label: total / self._runs[label] for label, total in self._seconds.items()}
        return known.get(learner, sum(known.values()) / len(known)) if known else None

    def seconds_left(self, progress: list[LearnerProgress], slots: int) -> float | None:
        if not (slots and (self._measured or self._seconds)):
            return None
        return sum(each.remaining * (self.seconds_per_run(each.learner.label) or 0) for each in progress) / slots
