"""How far a sweep has come, and how long the rest may take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sweeps.search.group import RunGroup
from sweeps.search.history import History
from sweeps.spec import LearnerSpec, Stage, split_of
from sweeps.store import Job, RunRecord
from tacl.benchmarks.base import Split

EARLIER_RUNS = "earlier runs"  # The most reliable source of a Timing.


@dataclass(frozen=True)
class LearnerProgress:
    """The counts of one learner's configs and runs, without the stale ones.

    Attributes:
        learner: The learner.
        configs: The configs of its searches that have run and have no seed due.
        budget: The configs that its searches may try.
        done: Its runs that have a result, in all stages.
        remaining: The runs that are planned beyond those.
        tests_remaining: How many of `remaining` are test runs.
        diverged: Its runs that diverged.
        failed: Its runs that failed.
        best: The best complete config so far, in the first search. The others have other seeds.
    """

    learner: LearnerSpec
    configs: int
    budget: int
    done: int
    remaining: int
    tests_remaining: int
    diverged: int
    failed: int
    best: RunGroup | None

    @classmethod
    def of(
        cls, history: History, learner: LearnerSpec, searches: list[list[RunGroup]] | None = None
    ) -> LearnerProgress:
        """Count a learner's runs. Passing the configs of its `searches` saves reading them from the records again."""
        if searches is None:
            searches = history.searches(learner)
        schedulers = [history.scheduler(learner, search) for search in history.spec.searches]
        winners = [history.best(searched) for searched in searches]
        tested = [history.group(winner.config, "final") for winner in winners if winner]
        if reference := history.reference(learner):
            tested.append(reference)
        tests_planned = len(searches) * history.spec.test_runs(learner)
        tests_remaining = tests_planned - sum(len(group.results) for group in tested)
        searched = [group for search in searches for group in search]
        groups = searched + tested
        search_runs = [scheduler.runs_remaining(each) for scheduler, each in zip(schedulers, searches, strict=True)]
        return cls(
            learner,
            configs=sum(group.has_run_all_that_is_due for group in searched),
            budget=sum(scheduler.budget.configs for scheduler in schedulers),
            done=sum(len(group.results) for group in groups),
            remaining=sum(search_runs) + tests_remaining,
            tests_remaining=tests_remaining,
            diverged=sum(group.diverged for group in groups),
            failed=sum(len(group.failed) for group in groups),
            best=winners[0],
        )


class Timing(NamedTuple):
    """An estimate of the seconds that one run of the search takes, and where it comes from."""

    seconds: float
    source: str


class Pace:
    """The seconds that a run of each learner takes: the mean of its complete runs, or else an estimate.

    Test runs are timed apart from the search's, since they evaluate more.

    Args:
        estimates: For each learner, the seconds of a run of its search.
        test_length: How many times as many steps a test run has as a run of the search.
    """

    def __init__(self, estimates: Mapping[str, float], test_length: float = 1.0) -> None:
        self._estimates = dict(estimates)
        self._lengths: dict[Split, float] = {"validation": 1.0, "test": test_length}
        # Both these and the estimates are scaled to the length of a run of the search.
        self._measured: dict[str, dict[Split, list[float]]] = {}

    def add(self, run: RunRecord) -> None:
        """Take in the length of a run, if it went from the first step to the last."""
        if run.ran_start_to_end:
            by_split, split = self._measured.setdefault(run.job.learner, {}), split_of(run.job.stage)
            by_split.setdefault(split, []).append(run.seconds / self._lengths[split])

    def set_estimate(self, job: Job, seconds: float) -> None:
        """Take in the expected length of a run that is under way."""
        self._estimates[job.learner] = seconds / self._lengths[split_of(job.stage)]

    def seconds(self, learner: str, stage: Stage) -> float:
        """Return the expected length of a run. A learner of which nothing is known gets the others' mean, or 0."""
        split = split_of(stage)
        if by_split := self._measured.get(learner):
            return self._lengths[split] * fmean(by_split.get(split) or next(iter(by_split.values())))
        if learner in self._estimates:
            return self._lengths[split] * self._estimates[learner]
        others = [self.seconds(other, stage) for other in self._estimates.keys() | self._measured.keys()]
        return fmean(others) if others else 0

    def work_left(self, progress: list[LearnerProgress]) -> float:
        """Return the seconds that the remaining runs would take one after another."""
        seconds = 0.0
        for each in progress:
            label = each.learner.label
            seconds += (each.remaining - each.tests_remaining) * self.seconds(label, "search")
            seconds += each.tests_remaining * self.seconds(label, "final")
        return seconds

    def seconds_left(self, progress: list[LearnerProgress], slots: int) -> float | None:
        """Return the time for the remaining runs with `slots` at once, or None if there is nothing to go by."""
        if not slots or not (self._estimates or self._measured):
            return None
        return self.work_left(progress) / slots
