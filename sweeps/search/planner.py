"""Hands out the runs of all learners, and takes their results in any order."""

import time
from collections import Counter
from collections.abc import Callable

from sweeps.search.history import History
from sweeps.search.learner_plan import LearnerPlan
from sweeps.search.progress import LearnerProgress
from sweeps.search.time_limit import TimeLimit
from sweeps.store import Job, RunRecord

ATTEMPTS = 3  # How often a run is started before worker failures count as its own failure.

# The orders in which kinds of job are offered. Configs that have started come before new ones, so that each proposal
# knows as many scores as it can.
_USUAL_ORDER = [LearnerPlan.search_job, LearnerPlan.final_job, LearnerPlan.new_config_job, LearnerPlan.reference_job]
_KNOWN_CONFIGS_ONLY = [LearnerPlan.search_job, LearnerPlan.final_job, LearnerPlan.known_reference_job]
# The references must run in any case, and show how long a test run takes. Testing a best config closes its search,
# so that waits for as long as any search can use the workers.
_ORDER_WITH_TIME_LIMIT = [
    LearnerPlan.reference_job,
    LearnerPlan.search_job,
    LearnerPlan.new_config_job,
    LearnerPlan.final_job,
]


class Planner:
    """Decides what runs next in a sweep. It is the only writer of the records.

    Args:
        history: The sweep so far.
        time_limit: The clock to fit the searches into, if any.
        search_key: Returns the key under which other sweeps find the configs of a learner's search.
    """

    def __init__(
        self,
        history: History,
        time_limit: TimeLimit | None = None,
        search_key: Callable[[str, int], str] = lambda label, search: "",
    ) -> None:
        self.history = history
        self.time_limit = time_limit
        self.plans = {
            (label, search): LearnerPlan(learner, search, history, search_key(label, search))
            for search in history.spec.searches
            for label, learner in history.spec.learners.items()
        }
        self._worker_failures: Counter[Job] = Counter()

    def next_job(self, new_configs: bool = True) -> Job | None:
        """Return a job to start, or None if nothing can start until a running one ends, or if all is done."""
        plans = [plan for plan in self.plans.values() if not plan.abandoned]
        plans.sort(key=lambda plan: (len(plan.open), len(plan.searched)))  # So learners take turns.
        offers = _USUAL_ORDER if new_configs else _KNOWN_CONFIGS_ONLY
        if self.time_limit:
            plans = self.time_limit.share_out(plans)
            offers = _ORDER_WITH_TIME_LIMIT
            if any(plan.awaits_its_first_result for plan in plans):  # The budgets still rest on a guess.
                offers = [offer for offer in offers if offer is not LearnerPlan.final_job]
        for offer in offers:
            for plan in plans:
                if job := offer(plan):
                    plan.running.add(job)
                    return job
        return None

    def plan_of(self, job: Job) -> LearnerPlan:
        return self.plans[job.learner, self.history.spec.seeds.search_of(job.seed)]

    def progress(self) -> list[LearnerProgress]:
        """Count each learner's configs and runs, without reading its searches from the records again."""
        spec = self.history.spec
        progress = []
        for label, learner in spec.learners.items():
            searches = [list(self.plans[label, search].searched.values()) for search in spec.searches]
            progress.append(LearnerProgress.of(self.history, learner, searches))
        return progress

    def record(self, run: RunRecord) -> None:
        self.plan_of(run.job).record(run)

    def give_back(self, job: Job) -> None:
        """Take back a job that has not run, to hand it out again."""
        self.plan_of(job).running.discard(job)

    def worker_failed(self, job: Job, message: str, origin: str = "") -> RunRecord | None:
        """Hand out `job` again or, after `ATTEMPTS` worker failures, record it as failed and return the record."""
        self._worker_failures[job] += 1
        if self._worker_failures[job] < ATTEMPTS:
            self.give_back(job)
            return None
        error = f"The worker died {ATTEMPTS} times. {message}"
        run = RunRecord(job, None, finished_at=time.time(), error=error, failure="worker", failure_origin=origin)
        self.record(run)
        return run
