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

    def _difference(self, row: Row, first: int, second: int) -> Difference:
        """Compare a row's entries in two sweeps, in pairs if both show the same batches for a seed."""
        identity_a, identity_b = (
            self.sweeps[index].sweep.learner_identity(row[index].learner.label) for index in (first, second)
        )
        if identity_a.has_same_batches(identity_b):
            return Difference.paired(row[first], row[second])
        return Difference.unpaired(row[first], row[second])
