"""Hands out the seeds of all learners, and takes their results in any order."""

import time
from collections import Counter
from collections.abc import Mapping

from sweeps.search.learner_plan import LearnerPlan
from sweeps.search.standings import Standings
from sweeps.search.time_limit import TimeLimit
from sweeps.state import WORKER_DIED, Job, SeedRun

ATTEMPTS = 3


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
        if self.time_limit:
            plans = self.time_limit.share_out(plans)
        new = [LearnerPlan.new_config_job, LearnerPlan.reference_job]
        for offer in [LearnerPlan.continuing_job, *(new if new_configs else [LearnerPlan.known_reference_job])]:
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
