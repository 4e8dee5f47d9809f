"""One config in one stage, with what its seeds gave."""

from dataclasses import dataclass
from statistics import fmean

from sweeps.spec import Stage
from sweeps.state import Config, Job
from tacl.experiment import Result


@dataclass(frozen=True)
class Group:
    """A diverged seed is among `results`, at the trivial score. A failed one is not. Both have `costs`."""

    config: Config
    stage: Stage
    seeds: range
    results: dict[int, Result]
    costs: dict[int, float]
    granted: int  # how many of the seeds it may have for now
    dropped: bool = False

    @property
    def complete(self) -> bool:
        return len(self.results) == len(self.seeds)

    @property
    def failed(self) -> list[int]:
        return [seed for seed in self.costs if seed not in self.results]

    @property
    def diverged(self) -> int:
        return sum(result.status == "diverged" for result in self.results.values())

    @property
    def is_sound(self) -> bool:
        return not (self.diverged or self.failed)

    @property
    def can_win(self) -> bool:
        return self.complete and self.diverged < len(self.seeds)

    @property
    def due(self) -> list[int]:
        """A config of the search that has failed can't win, and gets no more seeds."""
        is_out = self.dropped or (self.stage == "search" and self.failed)
        return [] if is_out else [seed for seed in self.seeds[: self.granted] if seed not in self.results]

    @property
    def settled(self) -> bool:
        return self.complete or self.dropped or (self.stage == "search" and bool(self.failed))

    @property
    def state(self) -> str:
        if self.complete or self.failed:
            return "complete" if self.complete else "failed"
        return f"dropped: {'diverged' if self.diverged else 'worse'}" if self.dropped else "unfinished"

    @property
    def scores(self) -> list[float]:
        return [result.score for result in self.results.values()]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def cost(self) -> float:
        return fmean(self.costs.values())

    def cost_on(self, seeds: range | list[int]) -> float:
        return fmean(self.costs[seed] for seed in seeds)

    @property
    def sound_seeds(self) -> int:
        """How many seeds have finished, from the first on."""
        finished = (seed in self.results and self.results[seed].status == "ok" for seed in self.seeds)
        return next((count for count, is_finished in enumerate(finished) if not is_finished), len(self.seeds))

    def job(self, seed: int) -> Job:
        return Job(self.config.learner, self.stage, self.config.number, seed)
