"""How far a sweep has come, and how long the rest may take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sweeps.search.standings import Group, Standings
from sweeps.spec import LearnerSpec
from sweeps.state import SeedRun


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
        best, budget = standings.best(searched), spec.budget(learner)
        fresh = [standings.group(best.config, "final") if best else None, standings.reference(learner)]
        groups = [*searched, *(group for group in fresh if group)]
        done = sum(len(group.results) for group in groups)
        spared = sum(len(group.seeds) - len(group.results) for group in searched if group.dropped)
        planned = spec.planned_runs(learner) + max(0, len(searched) - budget) * spec.options.seeds
        return cls(
            learner,
            configs=sum(group.settled for group in searched),
            budget=budget,
            done=done,
            remaining=planned - done - spared,
            diverged=sum(group.diverged for group in groups),
            failed=sum(len(group.failed) for group in groups),
            best=best,
        )


class Pace:
    """Seconds for a run of each learner: the mean of those that have ended, or else a first measurement."""

    def __init__(self, measured: Mapping[str, float]) -> None:
        self._measured = dict(measured)
        self._seconds: dict[str, float] = {}
        self._runs: Counter[str] = Counter()

    def add(self, run: SeedRun) -> None:
        if run.result and not run.resumed_at_step:
            self._seconds[run.job.learner] = self._seconds.get(run.job.learner, 0) + run.seconds
            self._runs[run.job.learner] += 1

    def guess(self, learner: str, seconds: float) -> None:
        self._measured[learner] = seconds

    def seconds_left(self, progress: list[LearnerProgress], slots: int) -> float | None:
        known = self._measured | {learner: total / self._runs[learner] for learner, total in self._seconds.items()}
        if not known or not slots:
            return None
        typical = sum(known.values()) / len(known)
        return sum(each.remaining * known.get(each.learner.label, typical) for each in progress) / slots
