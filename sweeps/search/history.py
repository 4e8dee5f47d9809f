"""A read-only view of the records under the present spec: which configs compete, and which of them has won."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from sweeps.search.cost import cost_for_sampler, run_cost
from sweeps.search.group import RunGroup
from sweeps.search.racing import Racing
from sweeps.search.scheduler import AllSeeds, Budget, Scheduler
from sweeps.spec import LearnerSpec, Spec, Stage
from sweeps.store import Config, Job, OutOfTime, Records, RunRecord
from tacl.core import Metric


@dataclass(frozen=True)
class History:
    """What the records say about each learner. It follows the records as they grow.

    A learner has one search, or with `searches` several that know nothing of each other. The argument `search` is the
    number of one of them.

    Attributes:
        spec: The present spec. Recorded runs that it would not make are stale, and are left out.
        records: The sweep's records.
        metric: The metric of its scores.
        revision: The index of each learner's present revision. The default is 0.
        search_metric: The metric with the baseline of the search's own stream, if that is known.
    """

    spec: Spec
    records: Records
    metric: Metric
    revision: Mapping[str, int] = field(default_factory=dict)
    search_metric: Metric | None = None

    def scheduler(self, learner: LearnerSpec, search: int = 0) -> Scheduler:
        """Return the scheduler of a search, with the spec's budget unless the time limit has cut that."""
        budget = self.full_budget(learner)
        if cut := self._time_limit_cut(learner, search):
            configs, seeds = cut.configs or budget.configs, cut.seeds or budget.seeds
            budget = Budget(min(configs, budget.configs), min(seeds, budget.seeds))
        if self.spec.options.racing:
            return Racing(budget, frozenset(self.records.dropped[learner.label]))
        return AllSeeds(budget)

    def budget(self, learner: LearnerSpec, search: int = 0) -> Budget:
        return self.scheduler(learner, search).budget

    def full_budget(self, learner: LearnerSpec) -> Budget:
        """Return the budget that each of the learner's searches has with no time limit."""
        return Budget(self.spec.budget(learner), self.spec.options.seeds)

    def present_revision(self, learner: LearnerSpec) -> int:
        return self.revision.get(learner.label, 0)

    def configs(self, learner: LearnerSpec) -> list[Config]:
        """Return the configs of the learner's present revision."""
        revision = self.present_revision(learner)
        return [config for config in self.records.configs[learner.label] if config.revision == revision]

    def group(self, config: Config, stage: Stage) -> RunGroup:
        """Return the runs of one config, with all its seeds allowed. `searched` applies the scheduler."""
        if stage == "reference":
            return self._group(config, stage, self.spec.seeds.all_for_tests)
        seeds = self.spec.seeds.of(stage, config.search_number)
        if stage == "search":
            seeds = seeds[: self.budget(self.spec.learners[config.learner], config.search_number).seeds]
        return self._group(config, stage, seeds)

    def searched(self, learner: LearnerSpec, search: int = 0) -> list[RunGroup]:
        """Return the configs that compete in a search. Those with other fixed values or outside the ranges don't."""
        if not learner.space:
            return []
        competing = [
            self.group(config, "search")
            for config in self.configs(learner)
            if config.search_number == search and config.origin != "reference" and learner.admits(config.values)
        ]
        return self.scheduler(learner, search).schedule(competing)

    def searches(self, learner: LearnerSpec) -> list[list[RunGroup]]:
        """Return the competing configs of each of the learner's searches."""
        return [self.searched(learner, search) for search in self.spec.searches]

    def best(self, groups: list[RunGroup]) -> RunGroup | None:
        """Return the complete config with the fewest diverged seeds, and then the best mean on the others."""
        candidates = (group for group in groups if group.can_win)
        return min(
            candidates,
            key=lambda group: (group.diverged, group.cost_on(group.ok_results), group.config.number),
            default=None,
        )

    def final(self, learner: LearnerSpec, search: int = 0) -> RunGroup | None:
        """Return the test runs of a search's best config that has any."""
        tested = [group for group in self.searched(learner, search) if self.group(group.config, "final").costs]
        winner = self.best(tested)
        return self.group(winner.config, "final") if winner else None

    def finals(self, learner: LearnerSpec) -> list[RunGroup]:
        """Return the test runs of each search's winner, as far as those have any."""
        return [final for search in self.spec.searches if (final := self.final(learner, search))]

    def reference(self, learner: LearnerSpec, search: int | None = None) -> RunGroup | None:
        """Return the runs of the learner's reference, once it has a config: on one search's test seeds, or on all."""
        values, seeds = self.spec.reference_values(learner), self.spec.seeds
        for config in self.configs(learner):
            if config.origin == "reference" and config.values == values:
                chosen = seeds.all_for_tests if search is None else seeds.of("reference", search)
                return self._group(config, "reference", chosen)
        return None

    def groups(self, learner: LearnerSpec) -> list[RunGroup]:
        """Return the learner's groups in all searches and stages, without the stale ones."""
        groups = [*chain.from_iterable(self.searches(learner)), *self.finals(learner), self.reference(learner)]
        return [group for group in groups if group]

    def current(self) -> dict[Job, RunGroup]:
        """Return the jobs that are not stale, whether they have run or not, each with its group."""
        groups = (group for learner in self.spec.learners.values() for group in self.groups(learner))
        return {group.job(seed): group for group in groups for seed in group.seeds}

    def current_runs(self) -> list[RunRecord]:
        """Return the recorded runs that are not stale."""
        return [self.records.runs[job] for job in self.current() if job in self.records.runs]

    def shared_seeds(self, group: RunGroup) -> Sequence[int]:
        """Return the seeds that every config of a group's search gets."""
        config = group.config
        return group.seeds[: self.scheduler(self.spec.learners[config.learner], config.search_number).shared_seeds]

    def shared_cost(self, group: RunGroup) -> float | None:
        """Return a config's cost on the seeds that every config gets, or None until those have ended."""
        seeds = self.shared_seeds(group)
        if all(seed in group.costs for seed in seeds):
            return group.cost_on(seeds)
        return run_cost(group.metric, None) if group.failed else None

    def sampler_cost(self, group: RunGroup) -> float | None:
        """Return the cost that the sampler receives. A config that diverged or failed is as bad as its worst seed."""
        if not group.is_healthy:
            return cost_for_sampler(group.metric, max(group.costs.values()))
        cost = self.shared_cost(group)
        # A custom metric has no worst score, and a config that finished must never look worse than one that diverged.
        return None if cost is None else cost_for_sampler(group.metric, min(cost, group.metric.diverged_cost()))

    @property
    def complete(self) -> bool:
        return all(self.is_complete(learner) for learner in self.spec.learners.values())

    def is_complete(self, learner: LearnerSpec) -> bool:
        """Return whether the learner's searches have ended, and the winners and the reference have all test runs."""
        if self.spec.reference_values(learner) is not None:
            reference = self.reference(learner)
            if reference is None or not reference.complete:
                return False
        return not learner.space or all(self._is_search_complete(learner, search) for search in self.spec.searches)

    def _is_search_complete(self, learner: LearnerSpec, search: int) -> bool:
        searched = self.searched(learner, search)
        has_all_configs = len(searched) >= self.budget(learner, search).configs
        if not (has_all_configs and all(group.needs_no_more_runs for group in searched)):
            return False
        # A failed worker says nothing about a config, so that run is still owed.
        failed_runs = (self.records.runs[group.job(seed)] for group in searched for seed in group.failed)
        if any(run.failure == "worker" for run in failed_runs):
            return False
        winner = self.best(searched)
        return winner is not None and self.group(winner.config, "final").complete

    def _group(self, config: Config, stage: Stage, seeds: Sequence[int]) -> RunGroup:
        metric = self.search_metric if self.search_metric and stage == "search" else self.metric
        jobs = (Job(config.learner, stage, config.number, seed) for seed in seeds)
        runs = {job.seed: self.records.runs[job] for job in jobs if job in self.records.runs}
        results = {seed: run.result for seed, run in runs.items() if run.result}
        costs = {seed: run_cost(metric, run.result) for seed, run in runs.items()}
        return RunGroup(config, stage, metric, seeds, results, costs, seed_budget=len(seeds))

    def _time_limit_cut(self, learner: LearnerSpec, search: int) -> OutOfTime | None:
        """Return the last cut of this very search, unless the time limit has been raised or removed since."""
        for cut in reversed(self.records.out_of_time.get(learner.label, [])):
            has_same_values = all(learner.fixed.get(name, value) == value for name, value in cut.fixed.items())
            if (cut.revision, cut.search_number) == (self.present_revision(learner), search) and has_same_values:
                allowed = self.spec.options.seconds_allowed
                return cut if allowed is not None and allowed <= cut.seconds_allowed else None
        return None
