"""Reuses what other sweeps in the output folder have computed. All of it is copied, so each folder stands alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sweeps.search.history import History
from sweeps.search.learner_plan import LearnerPlan
from sweeps.search.planner import Planner
from sweeps.store import Job, RunCache, RunRecord, SweepFolder
from sweeps.store.workload import Workload
from tacl.core import Values, write_atomically


@dataclass(frozen=True)
class Reuse:
    """Fills a sweep's records from the run cache.

    Attributes:
        cache: The run cache.
        workload: The sweep's code and data, which give its runs their keys.
        folder: Where saved learners and logs are copied to. With None nothing is written, as for a dry run.
    """

    cache: RunCache
    workload: Workload
    folder: SweepFolder | None

    def add_cached_runs(self, history: History) -> list[RunRecord]:
        """Record the configs of any identical search, and every due run that the cache has. Return those runs."""
        planner = Planner(history, search_key=self.workload.search_key)
        for plan in planner.plans.values():
            self._add_cached_configs(plan)
            if self._has_reference_runs(plan):
                plan.add_reference_config()
        reused = []
        # A job that the cache lacks is left as running, so that it is not offered again.
        while job := planner.next_job(new_configs=False):
            if run := self.cached_run(job, history.records.config_of(job).values):
                planner.record(run)
                reused.append(run)
        return reused

    def cached_run(self, job: Job, values: Values) -> RunRecord | None:
        """Return a cached run as the record of `job`, and copy its files. Return None if there is none."""
        experiment = self.workload.experiment(job.learner, job.stage, values, job.seed)
        for source, run in self.cache.runs(self.workload.run_identity(job.learner, experiment).cache_key):
            needs_learner = job.is_test and run.status == "ok" and experiment.method.can_be_saved
            has_learner = needs_learner and self._copy(source.saved_learner(run.job), job, SweepFolder.saved_learner)
            # A custom learner has no file if its `state_dict` was found to be incomplete.
            if needs_learner and not has_learner and not experiment.method.custom:
                continue
            self._copy(source.log(run.job), job, SweepFolder.log)
            return replace(run, job=job, reused_from=run.reused_from or source.path.name)
        return None

    def _copy(self, file: Path, job: Job, destination: Callable[[SweepFolder, Job], Path]) -> bool:
        """Copy a file of a cached run to its place for `job`, and return whether it could be read."""
        try:
            content = file.read_bytes()
        except OSError:
            return False
        if self.folder:
            write_atomically(destination(self.folder, job), content)
        return True

    def _add_cached_configs(self, plan: LearnerPlan) -> None:
        """Copy an identical search's configs. Proposals depend on which runs end first, so they would not recur."""
        for config in self.cache.configs(self.workload.search_key(plan.learner.label, plan.search)):
            if plan.has_configs_to_propose and not plan.has_tried(config.values):
                plan.add_search_config(config.values, config.origin, config.sampler)

    def _has_reference_runs(self, plan: LearnerPlan) -> bool:
        spec, label = self.workload.spec, plan.learner.label
        values = spec.reference_values(plan.learner)
        if values is None:
            return False
        for seed in spec.seeds.of("reference", plan.search):
            identity = self.workload.run_identity(label, self.workload.experiment(label, "reference", values, seed))
            if any(self.cache.runs(identity.cache_key)):
                return True
        return False
