"""Lines several sweeps up, with a row for each learner and a column for each sweep, and tests their differences."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from sweeps.results import statistics
from sweeps.results.comparison import Comparison, Entry
from sweeps.results.results import Results
from tacl.core import InputError

# One learner's entries, by the index of the sweep. A sweep that lacks the learner has none.
Row = dict[int, Entry]


@dataclass(frozen=True)
class SweepDifference:
    """A comparison of one learner between two sweeps.

    Attributes:
        row: The learner's row.
        first: The index of one sweep.
        second: The index of the other.
        effect: The first score against the second, such as their ratio for MSE.
        paired: Whether both sweeps show the same batches for a seed, so that the test pairs the seeds.
        p_value: The p-value, or None if there are too few seeds.
    """

    row: Row
    first: int
    second: int
    effect: float
    paired: bool
    p_value: float | None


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

    def differences(self) -> list[SweepDifference]:
        """Compare each learner between all pairs of sweeps with the same metric, with one Holm correction over all."""
        differences = []
        for row in self.rows:
            complete = [index for index, entry in row.items() if entry.group.complete]
            for first, second in combinations(complete, 2):
                if self.sweeps[first].metric.name == self.sweeps[second].metric.name:
                    differences.append(self._difference(row, first, second))
        p_values = statistics.holm([difference.p_value for difference in differences])
        return [replace(difference, p_value=p) for difference, p in zip(differences, p_values, strict=True)]

    def _difference(self, row: Row, first: int, second: int) -> SweepDifference:
        """Compare a row's entries in two sweeps. The p-value is not yet corrected."""
        a, b = row[first].group, row[second].group
        identity_a, identity_b = (
            self.sweeps[index].sweep.learner_identity(row[index].learner.label) for index in (first, second)
        )
        paired = identity_a.has_same_batches(identity_b)
        if paired:
            cost_differences = [cost - b.costs[seed] for seed, cost in a.costs.items() if seed in b.costs]
            mean_difference = fmean(cost_differences)
            p_value = statistics.paired_p_value(cost_differences)
        else:
            mean_difference = a.cost - b.cost
            p_value = statistics.unpaired_p_value(list(a.costs.values()), list(b.costs.values()))
        effect = self.sweeps[first].metric.score_from_cost(mean_difference)
        return SweepDifference(row, first, second, effect, paired, p_value)
