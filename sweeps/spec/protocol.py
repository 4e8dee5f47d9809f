"""The protocol of a sweep: which stream, which data and which seeds the runs of each stage get."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from tacl.benchmarks.base import Split
from tacl.core import Values

# What a run is for: scoring a config of the search, testing the search's winner, or testing the reference values.
Stage = Literal["search", "final", "reference"]

WHOLE_STREAM = "whole_stream"  # The default of `tune_on`.

# Each search has a block of seeds. Its validation seeds count from the start of the block, and its test seeds from
# `FIRST_FINAL_SEED` within it. So no two overlap, however many seeds or searches are added later.
SEEDS_PER_SEARCH = 10_000
FIRST_FINAL_SEED = 1000


def split_of(stage: Stage) -> Split:
    """Return the data split on which the runs of a stage are scored."""
    return "validation" if stage == "search" else "test"


@dataclass(frozen=True)
class TuneOn:
    """The stream that the search's runs get. By default that is the whole stream of the test runs.

    Attributes:
        first_tasks: The number of tasks after which it ends, or None for all.
        benchmark: The name of its benchmark, or None for that of the test runs.
        benchmark_values: The settings of `benchmark`, including defaults.
    """

    first_tasks: int | None = None
    benchmark: str | None = None
    benchmark_values: Values = field(default_factory=dict)

    @property
    def is_default(self) -> bool:
        return not (self.first_tasks or self.benchmark)

    def to_plain(self) -> Values | str:
        """Return the value of `tune_on` in a search-space file."""
        plain: Values = {}
        if self.benchmark:
            plain["benchmark"] = {"name": self.benchmark, **self.benchmark_values}
        if self.first_tasks:
            plain["first_tasks"] = self.first_tasks
        return plain or WHOLE_STREAM

    @classmethod
    def from_plain(cls, plain: Any) -> TuneOn:
        """Invert `to_plain`."""
        if not isinstance(plain, dict):
            return cls()
        values = dict(plain.get("benchmark", {}))
        return cls(plain.get("first_tasks"), values.pop("name", None), values)


@dataclass(frozen=True)
class Seeds:
    """The seeds of a sweep. A search is named by its number, from 0.

    Attributes:
        validation: How many validation seeds each search has.
        test: How many test seeds each search has.
        searches: How many searches each learner has.
    """

    validation: int
    test: int
    searches: int

    def of(self, stage: Stage, search: int) -> range:
        """Return the seeds of one search in a stage. A reference runs on the test seeds of every search."""
        first = search * SEEDS_PER_SEARCH
        if stage == "search":
            return range(first, first + self.validation)
        return range(first + FIRST_FINAL_SEED, first + FIRST_FINAL_SEED + self.test)

    @property
    def all_for_tests(self) -> list[int]:
        """The test seeds of all the searches."""
        return [seed for search in range(self.searches) for seed in self.of("final", search)]

    def search_of(self, seed: int) -> int:
        """Return the search that a seed belongs to."""
        # A single search may have more test seeds than a block holds.
        return 0 if seed in self.of("final", 0) else seed // SEEDS_PER_SEARCH
