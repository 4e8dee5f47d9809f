"""Hands out the seeds of all learners, and takes their results in any order."""

import time
from collections import Counter
from collections.abc import Mapping

from sweeps.search.learner_plan import LearnerPlan
from sweeps.search.standings import Standings
from sweeps.search.time_limit import TimeLimit
from sweeps.state import WORKER_DIED, Job, SeedRun

ATTEMPTS = 3

_USUAL_ORDER = [LearnerPlan.search_job, LearnerPlan.final_job, LearnerPlan.new_config_job, LearnerPlan.reference_job]
_KNOWN_CONFIGS_ONLY = [LearnerPlan.search_job, LearnerPlan.final_job, LearnerPlan.known_reference_job]
# The references must run in any case, and show how long a test run takes. Testing a best config closes its search,
# so that waits for as long as any search can use the workers.
_ORDER_AGAINST_THE_CLOCK = [
    LearnerPlan.reference_job,
    LearnerPlan.search_job,
    LearnerPlan.new_config_job,
    LearnerPlan.final_job,
]


class Planner:
    def __init__(
        self, standings: Standings, time_limit: TimeLimit | None = None, searches: Mapping[str, str] = {}
    ) -> None:
        """`searches` holds the mark that each learner's configs get, by which other sweeps find them."""
        self.standings, self.time_limit = standings, time_limit
        self.plans = {
            label: LearnerPlan(each, standings, searches.get(label, ""))
            for label, each in standings.spec.learners.items()
        }
        self._crashes: Counter[Job] = Counter()

    def next_job(self, new_configs: bool = True) -> Job | None:
        """None means that nothing can start until a running seed ends, or, with none running, that all is done."""
        # Started configs come first and learners take turns, so each proposal knows as much as it can.
        plans = sorted(
            (p for p in self.plans.values() if not p.abandoned), key=lambda p: (len(p.open), len(p.searched))
        )
        offers = _USUAL_ORDER if new_configs else _KNOWN_CONFIGS_ONLY
        if self.time_limit:
            plans, offers = self.time_limit.share_out(plans), _ORDER_AGAINST_THE_CLOCK
            if any(plan.awaits_its_first_result for plan in plans):  # the budgets still rest on a guess
                offers = [offer for offer in offers if offer is not LearnerPlan.final_job]
        for offer in offers:
            for plan in plans:
                if job := offer(plan):
                    plan.running.add(job)
                    return job
        return None

    def record(self, run: SeedRun) -> None:
        self.plans[run.job.learner].record(run)

    def give_back(self, job: Job) -> None:
        """It has not run, and is handed out again."""
        self.plans[job.learner].running.discard(job)

    def worker_died(self, job: Job, cause: str) -> SeedRun | None:
        """The seed is handed out again, up to a cap. After that it has failed, and its record is returned."""
        self._crashes[job] += 1
        if self._crashes[job] < ATTEMPTS:
            self.give_back(job)
            return None
        self.record(
            run := SeedRun(job, None, finished_at=time.time(), error=f"{WORKER_DIED} {ATTEMPTS} times. {cause}")
        )
        return run
