"""Ends each learner's search in time to test the winners, after equal shares of the workers' time."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sweeps.search import racing
from sweeps.search.learner_plan import LearnerPlan
from sweeps.search.progress import LearnerProgress, Pace
from sweeps.search.standings import Standings
from sweeps.state import OutOfTime

_SECONDS_FOR_THE_REPORT = 20


@dataclass
class TimeLimit:
    """`seconds_allowed` is for all invocations together. `slots` is how many seeds can run at once, once known."""

    seconds_allowed: float
    deadline: float
    pace: Pace
    slots: int = 0
    clock: Callable[[], float] = time.monotonic

    def share_out(self, plans: list[LearnerPlan]) -> list[LearnerPlan]:
        """Ends the searches that have had their share, and puts first those that have had least."""
        searching = [plan for plan in plans if plan.has_configs_to_propose]
        if not searching:
            return plans
        each = {plan: self.pace.seconds_per_run(plan.learner.label) or 0 for plan in plans}
        had = {p: each[p] * (sum(len(g.costs) for g in p.searched.values()) + _search_runs_owed(p)) for p in plans}
        owed = sum(each[plan] * _runs_owed(plan) for plan in plans)
        # A round can't start before the slowest run of the one before has ended, however many workers there are.
        options, slowest = plans[0].options, max(each.values())
        stages = 1 + (len(racing.rounds(options.configs, options.seeds)) if options.racing else 1)
        seconds_left = self.deadline - self.clock() - _SECONDS_FOR_THE_REPORT - slowest
        spare = seconds_left * self.slots - owed if seconds_left > stages * slowest else 0
        share = (spare + sum(had[plan] for plan in searching)) / len(searching)
        for plan in searching:
            runs_for, configs = plan.standings.search_runs, len(plan.searched)
            more = each[plan] * (runs_for(configs + 1) - runs_for(configs))
            is_known = self.slots or seconds_left <= 0
            if configs and is_known and (more >= spare or had[plan] + more > share):
                plan.standings.records.add(OutOfTime(plan.learner.label, configs, self.seconds_allowed))
                plan.judge()
        return sorted(plans, key=had.__getitem__)


def _search_runs_owed(plan: LearnerPlan) -> int:
    """If it proposed no further config. In a race, the newest may yet take every place in the later rounds."""
    if plan.options.racing:
        return plan.standings.search_runs(len(plan.searched)) - sum(bool(g.costs) for g in plan.searched.values())
    return sum(len(group.due) for group in plan.searched.values())


def _runs_owed(plan: LearnerPlan) -> int:
    standings, learner = plan.standings, plan.learner
    if not plan.has_configs_to_propose:
        return LearnerProgress.of(standings, learner, list(plan.searched.values())).remaining
    done = len(plan.reference.results) if plan.reference else 0
    return _search_runs_owed(plan) + standings.spec.fresh_runs(learner) - done


def seconds_used(standings: Standings) -> float:
    """The time during which any seed was running that this sweep computed and that still counts."""
    runs = (run for job in standings.current() if (run := standings.records.runs.get(job)) and not run.reused_from)
    total, covered_until = 0.0, -float("inf")
    for start, end in sorted((run.finished_at - run.seconds, run.finished_at) for run in runs):
        total, covered_until = total + max(0, end - max(start, covered_until)), max(end, covered_until)
    return total
