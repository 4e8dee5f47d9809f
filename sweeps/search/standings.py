"""What the records say about each learner, under the current spec."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean

from sweeps.spec import LearnerSpec, Spec, Stage
from sweeps.state import Config, Job, Records, Sweep
from tacl.core import Metric
from tacl.experiment import Result


@dataclass(frozen=True)
class Group:
    """One config in one stage. A diverged seed is among `results`, at the trivial score. A failed one is not."""

    config: Config
    stage: Stage
    seeds: range
    results: dict[int, Result]
    failed: list[int]
    dropped: str | None = None

    @property
    def complete(self) -> bool:
        return len(self.results) == len(self.seeds)

    @property
    def settled(self) -> bool:
        return self.complete or self.dropped is not None

    @property
    def scores(self) -> list[float]:
        return [result.score for result in self.results.values()]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def diverged(self) -> int:
        return sum(result.status == "diverged" for result in self.results.values())

    @property
    def can_win(self) -> bool:
        return self.complete and self.diverged < len(self.seeds)

    @property
    def state(self) -> str:
        if self.settled:
            return "complete" if self.complete else f"dropped: {self.dropped}"
        return "failed" if self.failed else "unfinished"

    def job(self, seed: int) -> Job:
        return Job(self.config.learner, self.stage, self.config.number, seed)


@dataclass(frozen=True)
class Standings:
    spec: Spec
    records: Records
    metric: Metric

    @classmethod
    def of(cls, sweep: Sweep) -> Standings:
        return cls(sweep.spec, sweep.records, sweep.metric)

    def group(self, config: Config, stage: Stage) -> Group:
        seeds = self.spec.seeds(stage)
        jobs = (Job(config.learner, stage, config.number, seed) for seed in seeds)
        runs = {job.seed: self.records.runs[job] for job in jobs if job in self.records.runs}
        results = {seed: run.result for seed, run in runs.items() if run.result}
        racing = self.spec.options.racing and stage == "search" and len(results) < len(seeds)
        dropped = self.records.dropped.get((config.learner, config.number)) if racing else None
        failed = [seed for seed in runs if seed not in results]
        return Group(config, stage, seeds, results, failed, dropped.reason if dropped else None)

    def searched(self, learner: LearnerSpec) -> list[Group]:
        """Configs from an earlier range that lie outside today's are left out."""
        configs = self.records.configs[learner.label] if learner.space else []
        return [self.group(c, "search") for c in configs if c.origin != "reference" and learner.admits(c.values)]

    def best(self, groups: list[Group]) -> Group | None:
        candidates = (group for group in groups if group.can_win)
        return min(candidates, key=lambda group: (self.metric.cost(group.mean), group.config.number), default=None)

    def final(self, learner: LearnerSpec) -> Group | None:
        """The fresh seeds of the best config that has been given any."""
        tested = [group for group in self.searched(learner) if self._tested(group.config)]
        winner = self.best(tested)
        return self.group(winner.config, "final") if winner else None

    def reference(self, learner: LearnerSpec) -> Group | None:
        values = self.spec.reference_values(learner)
        configs = (c for c in self.records.configs[learner.label] if c.origin == "reference" and c.values == values)
        return next((self.group(config, "reference") for config in configs), None)

    @property
    def complete(self) -> bool:
        return all(map(self.is_complete, self.spec.learners.values()))

    def is_complete(self, learner: LearnerSpec) -> bool:
        searched, reference = self.searched(learner), self.reference(learner)
        winner = self.best(searched)
        search_is_done = len(searched) >= self.spec.budget(learner) and all(group.settled for group in searched)
        tested = not learner.space or (winner is not None and self.group(winner.config, "final").complete)
        has_reference = self.spec.reference_values(learner) is None or (reference is not None and reference.complete)
        return search_is_done and tested and has_reference

    def _tested(self, config: Config) -> bool:
        group = self.group(config, "final")
        return bool(group.results or group.failed)
