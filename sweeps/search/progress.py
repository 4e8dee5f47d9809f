"""How far a sweep has come, and how long the rest may take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sweeps.search.group import RunGroup
from sweeps.search.history import History
from sweeps.spec import LearnerSpec, Stage, split_of
from sweeps.store import RunRecord
from tacl.benchmarks.base import Split

EARLIER_RUNS = "earlier runs"  # The most reliable source of a Timing.


@dataclass(frozen=True)
class LearnerProgress:
    """The counts of one learner's configs and runs, without the stale ones.

    Attributes:
        learner: The learner.
        configs: The configs of its search that have run and have no seed due.
        budget: The configs that its search may try.
        done: Its runs that have a result, in all stages.
        remaining: The runs that are planned beyond those.
        diverged: Its runs that diverged.
        failed: Its runs that failed.
        best: The best complete config so far.
    """

    learner: LearnerSpec
    configs: int
    budget: int
    done: int
    remaining: int
    diverged: int
    failed: int
    best: RunGroup | None

    @classmethod
    def of(cls, history: History, learner: LearnerSpec, searched: list[RunGroup] | None = None) -> LearnerProgress:
        """Count a learner's runs. Passing its `searched` configs saves reading them from the records again."""
        if searched is None:
            searched = history.searched(learner)
        scheduler = history.scheduler(learner)
        best = history.best(searched)
        tested = [history.group(best.config, "final")] if best else []
        if reference := history.reference(learner):
            tested.append(reference)
        test_runs_remaining = history.spec.test_runs(learner) - sum(len(group.results) for group in tested)
        groups = searched + tested
        return cls(
            learner,
            configs=sum(1 for group in searched if group.costs and not group.due),
            budget=scheduler.budget.configs,
            done=sum(len(group.results) for group in groups),
            remaining=scheduler.runs_remaining(searched) + test_runs_remaining,
            diverged=sum(group.diverged for group in groups),
            failed=sum(len(group.failed) for group in groups),
            best=best,
        )


class Timing(NamedTuple):
    """An estimate of the seconds that one run takes, and where it comes from."""

    seconds: float
    source: str


class Pace:
    """The seconds that a run of each learner takes: the mean of its complete runs, or else an estimate.

    Test runs are timed apart from the search's, since they evaluate more.
    """

    def __init__(self, estimates: Mapping[str, float]) -> None:
        self._estimates = dict(estimates)
        self._measured: dict[str, dict[Split, list[float]]] = {}

    def add(self, run: RunRecord) -> None:
        """Take in the length of a run, if it went from the first step to the last."""
        if run.status == "ok" and not run.resumed_at_step:
            by_split = self._measured.setdefault(run.job.learner, {})
            by_split.setdefault(split_of(run.job.stage), []).append(run.seconds)

    def set_estimate(self, learner: str, seconds: float) -> None:
        self._estimates[learner] = seconds

    def seconds(self, learner: str, stage: Stage) -> float:
        """Return the expected length of a run. A learner of which nothing is known gets the others' mean, or 0."""
        if by_split := self._measured.get(learner):
            return fmean(by_split.get(split_of(stage)) or next(iter(by_split.values())))
        if learner in self._estimates:
            return self._estimates[learner]
        others = [self.seconds(other, stage) for other in self._estimates.keys() | self._measured.keys()]
        return fmean(others) if others else 0

    def seconds_left(self, progress: list[LearnerProgress], slots: int) -> float | None:
        """Return the time for the remaining runs with `slots` at once, or None if there is nothing to go by."""
        if not slots or not (self._estimates or self._measured):
            return None
        return sum(each.remaining * self.seconds(each.learner.label, "search") for each in progress) / slots
