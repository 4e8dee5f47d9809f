"""Fits the searches into a time limit, with enough time left to test the best configs.

The plan is made anew before each run starts, from the time that is left and the length of the runs so far. The test
runs are set aside first. Every search then starts from what it already has, and the one that has had the least time
grows, until the time is shared out. A search grows by configs on one seed, and only then by seeds.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from sweeps.search.history import History
from sweeps.search.learner_plan import LearnerPlan
from sweeps.search.progress import Pace
from sweeps.search.scheduler import Budget
from sweeps.store import OutOfTime

_SECONDS_FOR_THE_REPORT = 20


@dataclass
class TimeLimit:
    """The clock that a planner works against. It wraps each search's scheduler, by setting its budget.

    Attributes:
        seconds_allowed: The limit, for all invocations together.
        deadline: When it runs out, by `clock`.
        pace: How long each learner's runs take.
        slots: How many runs can go at once, or 0 until that is known.
    """

    seconds_allowed: float
    deadline: float
    pace: Pace
    slots: int = 0
    clock: Callable[[], float] = time.monotonic

    def share_out(self, plans: list[LearnerPlan]) -> list[LearnerPlan]:
        """Revise each search's budget, and return the plans with those that have had the least time first."""
        seconds_left = self.deadline - self.clock() - _SECONDS_FOR_THE_REPORT
        searches = [_Search(plan, self.pace) for plan in plans if plan.learner.space and not plan.is_testing]
        if self.slots or seconds_left <= 0:
            spare = seconds_left * self.slots - sum(map(self._seconds_committed, plans))
            _grow(searches, spare, seconds_left)
            for search in searches:
                self._set_budget(search.plan, search.budget)
        spent = {search.plan: search.seconds_spent for search in searches}
        return sorted(plans, key=lambda plan: spent.get(plan, 0))

    def _seconds_committed(self, plan: LearnerPlan) -> float:
        """Return the workers' time for the test runs that are still to come, and for the search's running ones."""
        label = plan.learner.label
        searching = sum(not job.is_test for job in plan.running)
        tests = plan.history.spec.test_runs(plan.learner) - plan.tests_done
        return searching * self.pace.seconds(label, "search") + tests * self.pace.seconds(label, "final")

    def _set_budget(self, plan: LearnerPlan, budget: Budget) -> None:
        if budget != plan.scheduler.budget:
            learner = plan.learner
            # A cut that is lifted must not hold the search to today's budget if `configs` or `seeds` is raised later.
            configs, seeds = (None, None) if budget == plan.history.full_budget(learner) else budget
            revision = plan.history.present_revision(learner)
            cut = OutOfTime(learner.label, configs, self.seconds_allowed, seeds, revision, learner.fixed, plan.search)
            plan.history.records.add(cut)
            plan.reload()


class _Search:
    """One learner's search, with the budget that the present call of `share_out` has given it so far."""

    def __init__(self, plan: LearnerPlan, pace: Pace) -> None:
        label = plan.learner.label
        self.plan = plan
        self.scheduler = plan.scheduler
        self.full = plan.history.full_budget(plan.learner)
        self.seconds_per_run = pace.seconds(label, "search")
        self.seconds_per_test = pace.seconds(label, "final")
        jobs = (job for job in (*plan.history.records.runs, *plan.running) if job[:2] == (label, "search"))
        runs_by_config = Counter(job.config for job in set(jobs) if job.config in plan.searched)
        # How many configs have started their first seed, their second, and so on.
        self._started = Counter(place for runs in runs_by_config.values() for place in range(runs))
        self._failed = sum(bool(group.failed) for group in plan.searched.values())
        self.seconds_spent = self._started.total() * self.seconds_per_run
        self.seconds_planned = 0.0
        self.budget = Budget(min(max(1, len(plan.searched)), self.full.configs), 1)
        if plan.has_finished_searching:
            self.budget = plan.scheduler.budget

    def larger_budget(self) -> Budget | None:
        """Return the next budget after the present one, or None if that is the spec's."""
        configs, seeds = self.budget
        if configs < self.full.configs:
            return Budget(configs + 1, 1)
        return Budget(configs, seeds + 1) if seeds < self.full.seeds else None

    def runs_to_start(self, budget: Budget) -> list[int]:
        """Return how many runs of each round have yet to start, under `budget`."""
        counts = []
        first_seed = 0
        for configs, seeds in self.scheduler.with_budget(budget).rounds():
            runs = 0
            for seed in range(first_seed, seeds):
                # A config that has failed gets no seeds after its first.
                eligible = min(configs, budget.configs - self._failed) if seed else configs
                runs += max(0, eligible - self._started[seed])
            counts.append(runs)
            first_seed = seeds
        return counts

    def keep_finished_seeds(self) -> None:
        """Raise the budget's seeds for as long as that takes no further run, so that no finished one is ignored."""
        runs = sum(self.runs_to_start(self.budget))
        while self.budget.seeds < self.full.seeds:
            larger = Budget(self.budget.configs, self.budget.seeds + 1)
            if sum(self.runs_to_start(larger)) > runs:
                return
            self.budget = larger


def _grow(searches: list[_Search], spare: float, seconds_left: float) -> None:
    """Raise the budgets by up to `spare` seconds of the workers' time, all within `seconds_left` on the clock."""
    for search in searches:
        search.seconds_planned = sum(search.runs_to_start(search.budget)) * search.seconds_per_run
        spare -= search.seconds_planned
    growing = list(searches)
    while growing:
        search = min(growing, key=lambda each: each.seconds_spent + each.seconds_planned)
        if (larger := search.larger_budget()) is None:
            growing.remove(search)
            continue
        rounds = search.runs_to_start(larger)
        extra = sum(rounds) * search.seconds_per_run - search.seconds_planned
        # However many workers there are, a round waits for the one before, and the test runs for the last.
        on_the_clock = sum(runs > 0 for runs in rounds) * search.seconds_per_run + search.seconds_per_test
        if extra > spare or on_the_clock > seconds_left:
            growing.remove(search)
            search.keep_finished_seeds()
            continue
        search.budget, search.seconds_planned, spare = larger, search.seconds_planned + extra, spare - extra


def seconds_used(history: History) -> float:
    """Return the wall-clock time during which the sweep was computing any run that is not stale."""
    runs = [run for run in history.current_runs() if not run.reused_from]
    total = 0.0
    covered_until = -float("inf")
    for start, end in sorted((run.started_at, run.finished_at) for run in runs):
        total += max(0, end - max(start, covered_until))
        covered_until = max(end, covered_until)
    return total
