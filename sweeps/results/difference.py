"""Compares two entries on the seeds that finished, within a sweep or between two sweeps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sweeps.results import statistics
from sweeps.results.entry import Entry
from sweeps.results.statistics import ALPHA
from tacl.core.metrics import without_rounding_error


class Effect(NamedTuple):
    """A difference on the scale of scores, such as a ratio of MSEs, with its 95% interval where it has one."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Difference:
    """A comparison of two entries with the same metric. No seed that diverged or failed enters it.

    With several searches, its interval and its test are over those, and not over the seeds.

    Attributes:
        first: One entry.
        second: The other.
        is_paired: Whether it uses the seeds on which both finished, in pairs. Otherwise it uses each one's own.
        seed_counts: How many seeds of the first and of the second it uses.
        effect: The first's score against the second's. It has no value if there are no seeds to use.
        p_value: The two-sided p-value of a t-test of the costs, or None if there are too few seeds or searches.
    """

    first: Entry
    second: Entry
    is_paired: bool
    seed_counts: tuple[int, int]
    effect: Effect
    p_value: float | None

    @classmethod
    def paired(cls, first: Entry, second: Entry) -> Difference:
        """Compare two entries that saw the same batches for each seed."""
        a, b = first.group, second.group
        seeds = sorted(a.ok_results.keys() & b.ok_results.keys())
        gaps = first.units.values({seed: without_rounding_error(a.costs[seed] - b.costs[seed]) for seed in seeds})
        effect = Effect()
        if gaps:
            estimate = statistics.estimate(gaps)
            ends = [_as_effect(first, end) for end in (estimate.low, estimate.high) if end is not None]
            effect = Effect(_as_effect(first, estimate.mean), *sorted(ends))
        p_value = statistics.paired_p_value(gaps, first.units.fewest_for_a_test)
        return cls(first, second, True, (len(seeds), len(seeds)), effect, p_value)

    @classmethod
    def unpaired(cls, first: Entry, second: Entry) -> Difference:
        """Compare two entries that saw different streams, by Welch's test."""
        a, b = first.unit_costs, second.unit_costs
        effect = Effect()
        if a and b:
            effect = Effect(_as_effect(first, statistics.estimate(a).mean - statistics.estimate(b).mean))
        can_be_tested = first.has_enough_for_a_test and second.has_enough_for_a_test
        p_value = statistics.unpaired_p_value(a, b) if can_be_tested else None
        return cls(first, second, False, (len(first.ok_runs), len(second.ok_runs)), effect, p_value)

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < ALPHA

    @property
    def less_stable(self) -> Entry | None:
        """The entry with the larger share of diverged seeds, or None if the shares are equal."""
        first_share, second_share = (entry.group.rank_key.diverged_share for entry in (self.first, self.second))
        if first_share == second_share:
            return None
        return self.first if first_share > second_share else self.second

    @property
    def better(self) -> Entry | None:
        """The entry that the test finds significantly better, provided that it also ranks higher.

        The two can disagree if seeds diverged, because the test sees neither those seeds nor their partners.
        """
        if not self.is_significant or self.effect.value is None:
            return None
        favours_first = self.first.group.metric.cost(self.effect.value) < 0
        favoured, other = (self.first, self.second) if favours_first else (self.second, self.first)
        return favoured if favoured.group.rank_key < other.group.rank_key else None


def holm_corrected(differences: Sequence[Difference]) -> list[Difference]:
    """Return the differences with their p-values corrected together."""
    p_values = statistics.holm([difference.p_value for difference in differences])
    return [replace(difference, p_value=p) for difference, p in zip(differences, p_values, strict=True)]


def _as_effect(entry: Entry, cost_difference: float) -> float:
    return entry.group.metric.score_from_cost(without_rounding_error(cost_difference))
