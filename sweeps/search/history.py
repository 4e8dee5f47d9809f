"""A read-only view of the records under the present spec: which configs compete, and which of them has won."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweeps.search.cost import cost_for_sampler, run_cost
from sweeps.search.group import RunGroup
from sweeps.search.racing import Racing
from sweeps.search.scheduler import AllSeeds, Budget, Scheduler
from sweeps.spec import LearnerSpec, Spec, Stage
from sweeps.store import Config, Job, OutOfTime, Records
from tacl.core import Metric


@dataclass(frozen=True)
class History:
    """What the records say about each learner. It follows the records as they grow.

    Attributes:
        spec: The present spec. Recorded runs that it would not make are stale, and are left out.
        records: The sweep's records.
        metric: The metric of its scores.
        revision: The index of each learner's present revision. The default is 0.
    """

    spec: Spec
    records: Records
    metric: Metric
    revision: Mapping[str, int] = field(default_factory=dict)

    def scheduler(self, learner: LearnerSpec) -> Scheduler:
        """Return the scheduler of a learner's search, with the spec's budget unless the time limit has cut that."""
        budget = self.full_budget(learner)
        if cut := self._time_limit_cut(learner):
            budget = Budget(min(cut.configs, budget.configs), min(cut.seeds or budget.seeds, budget.seeds))
        if self.spec.options.racing:
            return Racing(budget, frozenset(self.records.dropped[learner.label]))
        return AllSeeds(budget)

    def budget(self, learner: LearnerSpec) -> Budget:
        return self.scheduler(learner).budget

    def full_budget(self, learner: LearnerSpec) -> Budget:
        """Return the budget that the learner has with no time limit."""
        return Budget(self.spec.budget(learner), self.spec.options.seeds)

    def present_revision(self, learner: LearnerSpec) -> int:
        return self.revision.get(learner.label, 0)

    def configs(self, learner: LearnerSpec) -> list[Config]:
        """Return the configs of the learner's present revision."""
        revision = self.present_revision(learner)
        return [config for config in self.records.configs[learner.label] if config.revision == revision]

    def group(self, config: Config, stage: Stage) -> RunGroup:
        """Return the runs of one config, with all its seeds allowed. `searched` applies the scheduler."""
        if stage == "search":
            seeds = range(self.budget(self.spec.learners[config.learner]).seeds)
        else:
            seeds = self.spec.seeds(stage)
        jobs = (Job(config.learner, stage, config.number, seed) for seed in seeds)
        runs = {job.seed: self.records.runs[job] for job in jobs if job in self.records.runs}
        results = {seed: run.result for seed, run in runs.items() if run.result}
        costs = {seed: run_cost(self.metric, run.result) for seed, run in runs.items()}
        return RunGroup(config, stage, self.metric, seeds, results, costs, seed_budget=len(seeds))

    def searched(self, learner: LearnerSpec) -> list[RunGroup]:
        """Return the configs that compete in the search. Those with other fixed values or outside the ranges don't."""
        if not learner.space:
            return []
        competing = [
            self.group(config, "search")
            for config in self.configs(learner)
            if config.origin != "reference" and learner.admits(config.values)
        ]
        return self.scheduler(learner).schedule(competing)

    def best(self, groups: list[RunGroup]) -> RunGroup | None:
        """Return the complete config with the fewest diverged seeds, and then the best mean on the others."""
        candidates = (group for group in groups if group.can_win)
        return min(
            candidates,
            key=lambda group: (group.diverged, group.cost_on(group.ok_results), group.config.number),
            default=None,
        )

    def final(self, learner: LearnerSpec) -> RunGroup | None:
        """Return the test runs of the best config that has any."""
        tested = [group for group in self.searched(learner) if self.group(group.config, "final").costs]
        winner = self.best(tested)
        return self.group(winner.config, "final") if winner else None

    def reference(self, learner: LearnerSpec) -> RunGroup | None:
        """Return the test runs of the learner's reference values, once those have a config."""
        values = self.spec.reference_values(learner)
        for config in self.configs(learner):
            if config.origin == "reference" and config.values == values:
                return self.group(config, "reference")
        return None

    def groups(self, learner: LearnerSpec) -> list[RunGroup]:
        """Return the learner's groups in all stages, without the stale ones."""
        return [group for group in (*self.searched(learner), self.final(learner), self.reference(learner)) if group]

    def current(self) -> dict[Job, RunGroup]:
        """Return the jobs that are not stale, whether they have run or not, each with its group."""
        groups = (group for learner in self.spec.learners.values() for group in self.groups(learner))
        return {group.job(seed): group for group in groups for seed in group.seeds}

    def shared_seeds(self, group: RunGroup) -> range:
        """Return the seeds that every config of a group's search gets."""
        return group.seeds[: self.scheduler(self.spec.learners[group.config.learner]).shared_seeds]

    def shared_cost(self, group: RunGroup) -> float | None:
        """Return a config's cost on the seeds that every config gets, or None until those have ended."""
        seeds = self.shared_seeds(group)
        if all(seed in group.costs for seed in seeds):
            return group.cost_on(seeds)
        return run_cost(self.metric, None) if group.failed else None

    def sampler_cost(self, group: RunGroup) -> float | None:
        """Return the cost that the sampler receives. A config that diverged or failed is as bad as its worst seed."""
        cost = self.shared_cost(group) if group.is_healthy else max(group.costs.values())
        return None if cost is None else cost_for_sampler(self.metric, cost)

    @property
    def complete(self) -> bool:
        return all(self.is_complete(learner) for learner in self.spec.learners.values())

    def is_complete(self, learner: LearnerSpec) -> bool:
        """Return whether the learner's search has ended, and its winner and its reference have all their test runs."""
        if self.spec.reference_values(learner) is not None:
            reference = self.reference(learner)
            if reference is None or not reference.complete:
                return False
        if not learner.space:
            return True
        searched = self.searched(learner)
        if len(searched) < self.budget(learner).configs or not all(group.is_finished for group in searched):
            return False
        # A dead worker says nothing about a config, so that run is still owed.
        failed_runs = (self.records.runs[group.job(seed)] for group in searched for seed in group.failed)
        if any(run.failure == "worker" for run in failed_runs):
            return False
        winner = self.best(searched)
        return winner is not None and self.group(winner.config, "final").complete

    def _time_limit_cut(self, learner: LearnerSpec) -> OutOfTime | None:
        """Return the last cut of this very search, unless the time limit has been raised or removed since."""
        for cut in reversed(self.records.out_of_time.get(learner.label, [])):
            has_same_values = all(learner.fixed.get(name, value) == value for name, value in cut.fixed.items())
            if cut.revision == self.present_revision(learner) and has_same_values:
                allowed = self.spec.options.seconds_allowed
                return cut if allowed is not None and allowed <= cut.seconds_allowed else None
        return None
