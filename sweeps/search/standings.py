"""What the records say about each learner, under the current spec."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from sweeps.search import racing
from sweeps.search.cost import Cost
from sweeps.search.group import Group
from sweeps.spec import LearnerSpec, Spec, Stage
from sweeps.state import Config, Job, Origin, Records, Sweep
from tacl.core import Metric, Values


class Budget(NamedTuple):
    """The size of one learner's search: its configs, and the validation seeds of the best of them."""

    configs: int
    seeds: int


@dataclass(frozen=True)
class Standings:
    spec: Spec
    records: Records
    cost: Cost
    revision: Mapping[str, int] = field(default_factory=dict)  # of each learner's code

    @classmethod
    def of(cls, sweep: Sweep) -> Self:
        return cls(sweep.spec, sweep.records, Cost.of(sweep.provenance), sweep.provenance.revision)

    @property
    def metric(self) -> Metric:
        return self.cost.metric

    def group(self, config: Config, stage: Stage) -> Group:
        """On its own. What racing makes of it is in `searched`."""
        seeds = range(self._limited(config.learner).seeds) if stage == "search" else self.spec.seeds(stage)
        jobs = (Job(config.learner, stage, config.number, seed) for seed in seeds)
        runs = {job.seed: self.records.runs[job] for job in jobs if job in self.records.runs}
        results = {seed: run.result for seed, run in runs.items() if run.result}
        costs = {seed: self.cost(run.result) for seed, run in runs.items()}
        return Group(config, stage, seeds, results, costs, len(seeds))

    def configs(self, learner: LearnerSpec) -> list[Config]:
        """Those that ran its present code."""
        revision = self.revision.get(learner.label, 0)
        return [config for config in self.records.configs[learner.label] if config.revision == revision]

    def add_config(
        self, learner: LearnerSpec, values: Values, origin: Origin, sampler: str | None, search: str
    ) -> Config:
        number, revision = len(self.records.configs[learner.label]), self.revision.get(learner.label, 0)
        self.records.add(config := Config(learner.label, number, values, origin, revision, sampler, search))
        return config

    def searched(self, learner: LearnerSpec) -> list[Group]:
        """Configs with other fixed values, or outside today's ranges, are left out."""
        configs = self.configs(learner) if learner.space else []
        competing = (config for config in configs if config.origin != "reference" and learner.admits(config.values))
        return self.judged(learner, [self.group(config, "search") for config in competing])

    def judged(self, learner: LearnerSpec, groups: list[Group]) -> list[Group]:
        if not self.spec.options.racing:
            return groups
        dropped_earlier = {config for label, config in self.records.dropped if label == learner.label}
        return racing.judged(groups, len(groups) >= self.budget(learner).configs, dropped_earlier)

    def budget(self, learner: LearnerSpec) -> Budget:
        """Return the size of the learner's search: the spec's, unless its time limit has cut it."""
        configs, seeds = self._limited(learner.label)
        return Budget(min(configs, self.spec.budget(learner)), seeds)

    def _limited(self, learner: str) -> Budget:
        """A cut no longer holds once the time limit has been raised or removed."""
        options, cut = self.spec.options, self.records.out_of_time.get(learner)
        if cut is None or options.seconds_allowed is None or options.seconds_allowed > cut.seconds_allowed:
            return Budget(sys.maxsize, options.seeds)
        return Budget(cut.configs, min(cut.seeds or options.seeds, options.seeds))

    def best(self, groups: list[Group]) -> Group | None:
        """A config that has diverged wins only where all have."""
        candidates = (group for group in groups if group.can_win)
        return min(candidates, key=lambda group: (group.diverged, group.cost, group.config.number), default=None)

    def is_tuned(self, learner: LearnerSpec) -> bool:
        """Return whether the learner's search has had more than one config to choose from."""
        return len({job.config for job in self.records.runs if job[:2] == (learner.label, "search")}) > 1

    def shared_cost(self, group: Group) -> float | None:
        """On the seeds that every config gets, or None while those are not all there."""
        shared = group.seeds[: 1 if self.spec.options.racing else None]
        if group.costs.keys() >= set(shared):
            return group.cost_on(shared)
        return self.cost(None) if group.failed else None

    def for_sampler(self, group: Group) -> float | None:
        """A config that has gone wrong on any seed can't win, so it is as bad as that seed."""
        cost = self.shared_cost(group) if group.is_sound else max(group.costs.values())
        return None if cost is None else self.cost.tempered(cost)

    def final(self, learner: LearnerSpec) -> Group | None:
        """The fresh seeds of the best config that has been given any."""
        winner = self.best([group for group in self.searched(learner) if self.group(group.config, "final").costs])
        return self.group(winner.config, "final") if winner else None

    def reference(self, learner: LearnerSpec) -> Group | None:
        values = self.spec.reference_values(learner)
        configs = (c for c in self.configs(learner) if c.origin == "reference" and c.values == values)
        return next((self.group(config, "reference") for config in configs), None)

    def groups(self, learner: LearnerSpec) -> list[Group]:
        """All that count today."""
        return [group for group in (*self.searched(learner), self.final(learner), self.reference(learner)) if group]

    def current(self) -> dict[Job, Group]:
        """The seeds that count today, each with its group."""
        groups = (group for learner in self.spec.learners.values() for group in self.groups(learner))
        return {group.job(seed): group for group in groups for seed in group.seeds}

    @property
    def complete(self) -> bool:
        return all(map(self.is_complete, self.spec.learners.values()))

    def is_complete(self, learner: LearnerSpec) -> bool:
        searched, reference = self.searched(learner), self.reference(learner)
        winner = self.best(searched)
        lost = any(self.records.runs[group.job(seed)].was_lost for group in searched for seed in group.failed)
        has_all_configs = len(searched) >= self.budget(learner).configs
        search_is_done = has_all_configs and all(group.settled for group in searched) and not lost
        tested = not learner.space or (winner is not None and self.group(winner.config, "final").complete)
        has_reference = self.spec.reference_values(learner) is None or (reference is not None and reference.complete)
        return search_is_done and tested and has_reference
