"""The runs of one config in one stage."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from sweeps.spec import Stage, split_of
from sweeps.store import Config, Job
from tacl.core import Metric
from tacl.experiment import Result


class RankKey(NamedTuple):
    """What a row of a table is ranked by. Lower is better, and the share of diverged seeds comes first.

    Attributes:
        diverged_share: The share of the seeds that diverged.
        error: The mean score of the other seeds, with the sign that makes lower better. Infinite if there are none.
    """

    diverged_share: float
    error: float

    @classmethod
    def of(cls, metric: Metric, scores: Sequence[float], diverged: int) -> "RankKey":
        """Return the key of a row whose finished seeds have `scores`."""
        if not scores:
            return cls(1, math.inf)
        return cls(diverged / (diverged + len(scores)), metric.as_error(metric.average(scores)))


@dataclass(frozen=True)
class RunGroup:
    """One config in one stage, with what its seeds have given so far.

    A seed has *finished* if it ran to the end and did not diverge. `scores` and `average` are of those seeds alone,
    and are what may be shown. `costs` and `cost` include the search's penalty for the others.

    Attributes:
        config: The config.
        stage: The stage.
        metric: The metric of its scores.
        seeds: All the seeds of the stage.
        results: The result of each seed that has one. A diverged run has one, at the baseline score.
        costs: The cost of each seed that has ended, including those that failed.
        seed_budget: How many of `seeds`, from the first on, the scheduler allows for now.
        dropped: Whether the scheduler has given up on the config.
    """

    config: Config
    stage: Stage
    metric: Metric
    seeds: Sequence[int]
    results: dict[int, Result]
    costs: dict[int, float]
    seed_budget: int
    dropped: bool = False

    @property
    def is_test(self) -> bool:
        """Whether its runs are scored on test data."""
        return split_of(self.stage) == "test"

    @property
    def complete(self) -> bool:
        """Whether every seed has a result."""
        return len(self.results) == len(self.seeds)

    @property
    def failed(self) -> list[int]:
        """The seeds that ended with no result."""
        return [seed for seed in self.costs if seed not in self.results]

    @property
    def diverged(self) -> int:
        """How many seeds diverged."""
        return sum(result.status == "diverged" for result in self.results.values())

    @property
    def is_healthy(self) -> bool:
        """Whether no seed has diverged or failed."""
        return not (self.diverged or self.failed)

    @property
    def can_win(self) -> bool:
        return self.complete and self.diverged < len(self.seeds)

    @property
    def needs_no_more_runs(self) -> bool:
        """Whether it is complete or dropped, or is a config of the search that has failed and so can't win."""
        return self.complete or self.dropped or (bool(self.failed) and not self.is_test)

    @property
    def due(self) -> list[int]:
        """The seeds that may run now."""
        if self.needs_no_more_runs:
            return []
        return [seed for seed in self.seeds[: self.seed_budget] if seed not in self.results]

    @property
    def has_run_all_that_is_due(self) -> bool:
        """Whether a seed has ended, and no further one may run for now."""
        return bool(self.costs) and not self.due

    @property
    def state(self) -> str:
        """The `config_state` that the tables and MLflow show."""
        if self.complete:
            return "complete"
        if self.failed:
            return "failed"
        if self.dropped:
            return "dropped: diverged" if self.diverged else "dropped: worse"
        return "unfinished"

    @property
    def ok_results(self) -> dict[int, Result]:
        """The result of each finished seed."""
        return {seed: result for seed, result in self.results.items() if result.status == "ok"}

    @property
    def scores(self) -> list[float]:
        """The scores of the finished seeds."""
        return [result.score for result in self.ok_results.values()]

    @property
    def average(self) -> float | None:
        """The metric's mean of `scores`, such as the geometric mean for MSE, or None if no seed has finished."""
        scores = self.scores
        return self.metric.average(scores) if scores else None

    @property
    def rank_key(self) -> RankKey:
        return RankKey.of(self.metric, self.scores, self.diverged)

    @property
    def cost(self) -> float:
        """The mean cost."""
        return fmean(self.costs.values())

    def cost_on(self, seeds: Iterable[int]) -> float:
        """Return the mean cost of these seeds alone."""
        return fmean(self.costs[seed] for seed in seeds)

    @property
    def healthy_seeds(self) -> int:
        """How many seeds in a row, from the first on, have run to the end without diverging."""
        for count, seed in enumerate(self.seeds):
            if seed not in self.results or self.results[seed].status != "ok":
                return count
        return len(self.seeds)

    def blow_ups(self, adapted: bool) -> int:
        """Count the finished runs that were beyond the divergence limit right after some task, and then recovered."""
        return sum(
            any(score is None or self.metric.has_diverged(score) for score in run.task_scores("learned", adapted))
            for run in self.ok_results.values()
        )

    @classmethod
    def pooled(cls, groups: Sequence["RunGroup"], seeds: Sequence[int]) -> "RunGroup":
        """Return the test runs of several searches' winners as one group, which carries the first one's config."""
        results = {seed: result for group in groups for seed, result in group.results.items()}
        costs = {seed: cost for group in groups for seed, cost in group.costs.items()}
        return replace(groups[0], seeds=seeds, results=results, costs=costs, seed_budget=len(seeds))

    def job(self, seed: int) -> Job:
        return Job(self.config.learner, self.stage, self.config.number, seed)
