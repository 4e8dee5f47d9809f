"""The independent units that a sweep's intervals and tests are over: its test seeds, or its searches."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sweeps.results import statistics
from sweeps.spec.protocol import Seeds


@dataclass(frozen=True)
class Units:
    """Turns a value for each test seed into independent ones. With several searches, that is one for each search."""

    seeds: Seeds

    @property
    def are_searches(self) -> bool:
        return self.seeds.searches > 1

    @property
    def plural(self) -> str:
        return "searches" if self.are_searches else "seeds"

    @property
    def fewest_for_a_test(self) -> int:
        return statistics.MIN_SEARCHES if self.are_searches else statistics.MIN_SEEDS

    def by_search(self, by_seed: Mapping[int, float]) -> list[list[float]]:
        """Group values by the search that their seeds belong to. A search with no value is left out."""
        grouped = defaultdict(list)
        for seed, value in sorted(by_seed.items()):
            grouped[self.seeds.search_of(seed)].append(value)
        return list(grouped.values())

    def values(self, by_seed: Mapping[int, float]) -> list[float]:
        """Return a value for each unit. Their mean is that of `by_seed`."""
        return statistics.one_per_search(self.by_search(by_seed)) if self.are_searches else list(by_seed.values())
