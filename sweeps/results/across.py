"""Lines several sweeps up, with a row for each learner and a column for each sweep, and tests their differences."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from sweeps.results.comparison import Comparison
from sweeps.results.difference import Difference, holm_corrected
from sweeps.results.entry import Entry
from sweeps.results.results import Results
from tacl.core import InputError

# One learner's entries, by the index of the sweep. A sweep that lacks the learner has none.
Row = dict[int, Entry]

# With more sweeps than this, each is compared only with the first. The number of all pairs grows quadratically, and
# the correction for so many tests would leave none of them significant.
MAX_SWEEPS_FOR_ALL_PAIRS = 6


class RowInTwoSweeps(NamedTuple):
    """One learner's row, with the indices of two sweeps that have it."""

    row: Row
    first: int
    second: int


class Swap(NamedTuple):
    """Two learners that rank one way in the first sweep, and the other way in another.

    Attributes:
        sweep: The index of the other sweep.
        ahead: The row of the learner that ranks higher in the first sweep.
        behind: The row of the one that ranks higher in the other.
        significant_in: The indices of those of the two sweeps in which the learners differ significantly.
    """

    sweep: int
    ahead: Row
    behind: Row
    significant_in: list[int]


class AcrossSweeps:
    """Several sweeps side by side.

    Attributes:
        sweeps: The sweeps.
        columns: The comparison within each sweep.
        rows: A row for each learner, and another for its reference config where it has both.
    """

    def __init__(self, sweeps: Sequence[Results]) -> None:
        self.sweeps = sweeps
        self.columns = [Comparison(results) for results in sweeps]
        rows: dict[tuple[str, str], Row] = defaultdict(dict)
        for index, column in enumerate(self.columns):
            if not column.entries:
                raise InputError(
                    f"{column.results.folder.path} has no results on the test seeds yet. Finish it, or leave it out."
                )
            for entry in column.entries:
                rows[entry.learner.title, "main" if entry.is_main else entry.kind][index] = entry
        self.rows = list(rows.values())

    def columns_by_metric(self) -> list[list[int]]:
        """Group the indices of the sweeps by their metric."""
        groups = defaultdict(list)
        for index, results in enumerate(self.sweeps):
            groups[results.metric.name].append(index)
        return list(groups.values())

    @property
    def compares_all_pairs(self) -> bool:
        """Whether `differences` covers all pairs of sweeps, and not only those with the first one."""
        return len(self.sweeps) <= MAX_SWEEPS_FOR_ALL_PAIRS

    def differences(self) -> list[tuple[RowInTwoSweeps, Difference]]:
        """Compare each learner between sweeps with the same metric, with one Holm correction over all the tests."""
        pairs = []
        for row in self.rows:
            for columns in self.columns_by_metric():
                complete = [index for index in columns if index in row and row[index].group.complete]
                if self.compares_all_pairs:
                    pairs += [RowInTwoSweeps(row, first, second) for first, second in combinations(complete, 2)]
                else:
                    pairs += [RowInTwoSweeps(row, complete[0], other) for other in complete[1:]]
        # A learner that the sweeps don't vary has the same runs in all, and each test weakens the others.
        pairs = [pair for pair in pairs if pair.row[pair.first].group.costs != pair.row[pair.second].group.costs]
        return list(zip(pairs, holm_corrected([self._difference(*pair) for pair in pairs]), strict=True))

    def swaps(self) -> list[Swap]:
        """Return the pairs of learners whose order in some sweep is the opposite of that in the first sweep."""
        swaps = []
        for other in range(1, len(self.sweeps)):
            rows = [row for row in self.rows if all(self.rank_among_learners(row, index) for index in (0, other))]
            rows.sort(key=lambda row: row[0].group.rank_key)
            for ahead, behind in combinations(rows, 2):
                keys = {index: [row[index].group.rank_key for row in (ahead, behind)] for index in (0, other)}
                if keys[0][0] < keys[0][1] and keys[other][0] > keys[other][1]:
                    significant = [index for index in keys if self.columns[index].differ(ahead[index], behind[index])]
                    swaps.append(Swap(other, ahead, behind, significant))
        return swaps

    def rank_among_learners(self, row: Row, index: int) -> int | None:
        """Return a row's rank in one sweep among the entries that represent their learners, or None if it has none."""
        if index not in row or not row[index].is_main:
            return None
        comparison = self.columns[index]
        return comparison.rank(row[index], among=[entry for entry in comparison.entries if entry.is_main])

    def _difference(self, row: Row, first: int, second: int) -> Difference:
        """Compare a row's entries in two sweeps, in pairs if both show the same batches for a seed."""
        identity_a, identity_b = (
            self.sweeps[index].sweep.learner_identity(row[index].learner.label) for index in (first, second)
        )
        has_same_searches = row[first].units.seeds.searches == row[second].units.seeds.searches
        if identity_a.has_same_batches(identity_b) and has_same_searches:
            return Difference.paired(row[first], row[second])
        return Difference.unpaired(row[first], row[second])
