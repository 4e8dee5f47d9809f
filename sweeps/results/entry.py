"""The rows of a sweep's results: each learner's winner and its reference config, on the test seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sweeps.results import statistics
from sweeps.results.results import Results
from sweeps.search.group import RunGroup
from sweeps.spec import LearnerSpec
from tacl.catalog import paper
from tacl.experiment import Result

# Where an entry's hyperparameters come from, as the "values" column of results.csv spells it.
EntryKind = Literal["tuned", "not tuned", "fixed", "reference", "Table 2"]
# Picks a sequence of scores from a run's result.
Curve = Callable[[Result], Sequence[float | None]]

# The settings that limit how many examples a learner stores: that of the replay memories, and that of C-MAML.
BUFFER_SETTINGS = ("capacity", "kept")


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of the results: a learner's winner or its reference config, on the test seeds.

    Attributes:
        learner: The learner.
        kind: Where the config's values come from.
        group: The config's runs on the test seeds.
        is_main: Whether the entry represents its learner. That is the winner if the learner has one.
    """

    learner: LearnerSpec
    kind: EntryKind
    group: RunGroup
    is_main: bool

    @property
    def is_published(self) -> bool:
        """Whether the config has the published values (He et al., Table 2)."""
        return self.kind == "Table 2"

    @property
    def ok_runs(self) -> list[Result]:
        """The results of the runs that did not diverge."""
        return list(self.group.ok_results.values())

    @property
    def buffer_size(self) -> int | None:
        """The largest number of examples that the learner stores, or None if it has no setting for that."""
        sizes = [self.group.config.values.get(key) for key in BUFFER_SETTINGS]
        return sum(size for size in sizes if isinstance(size, int)) or None

    @property
    def seconds_per_step(self) -> float | None:
        """The median over the finished runs, or None if they did not record it."""
        return _median([result.seconds_per_step for result in self.ok_runs])

    @property
    def state_bytes(self) -> float | None:
        """The median over the finished runs, or None if they did not record it."""
        return _median([result.state_bytes for result in self.ok_runs])

    def interval(self) -> tuple[float, float] | None:
        """Return the 95% t interval of the mean that ranks the entry, or None if fewer than two seeds finished."""
        group = self.group
        if len(group.scores) < 2:
            return None
        estimate = statistics.estimate([group.costs[seed] for seed in group.ok_results])
        low, high = sorted(
            group.metric.score_from_cost(end) for end in (estimate.low, estimate.high) if end is not None
        )
        return low, high

    def scores_at_end(self, adapted: bool) -> list[float]:
        """Return each finished run's mean over the tasks at the end, with or without a context batch."""
        return statistics.finite_means([result.task_scores("end", adapted) for result in self.ok_runs])

    def curves(self, curve: Curve) -> np.ndarray:
        """Return the `[seeds, points]` scores of the finished runs, with NaN for one that was not finite."""
        return np.array([curve(result) for result in self.ok_runs], dtype=float)

    def quartiles(self, curve: Curve) -> np.ndarray:
        """Return the lower quartile, the median and the upper quartile of each point of a curve over the finished runs.

        Single steps can be extreme, and would dominate a mean.
        """
        return np.asarray(np.quantile(self.curves(curve), [0.25, 0.5, 0.75], axis=0))

    def mean_matrix(self) -> np.ndarray | None:
        """Return the mean of `Result.matrix` over `ok_runs`, with NaN for a score that was not finite, or None."""
        matrices = [result.matrix for result in self.ok_runs if result.matrix]
        return np.array(matrices, dtype=float).mean(0) if matrices else None


def entries_of(results: Results, learner: LearnerSpec) -> list[Entry]:
    """Return the entries of a learner's winner and its reference config, as far as they have results."""
    final, reference = results.final(learner), results.reference(learner)
    groups: dict[EntryKind, RunGroup | None] = {}
    if results.is_tuned(learner):
        groups["tuned"] = final
    elif not (final and reference and reference.complete and final.config.values == reference.config.values):
        groups["not tuned"] = final  # The search tried a single config, which the reference does not already show.
    groups[_reference_kind(results, learner)] = reference

    scored = [(kind, group) for kind, group in groups.items() if group and group.results]
    return [Entry(learner, kind, group, is_main=index == 0) for index, (kind, group) in enumerate(scored)]


def _reference_kind(results: Results, learner: LearnerSpec) -> EntryKind:
    published = paper.published_values(results.spec.benchmark, learner.method)
    reference = results.spec.reference_values(learner) or {}
    if published and published.items() <= reference.items():
        return "Table 2"
    return "reference" if learner.space else "fixed"


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sorted(known)[len(known) // 2] if known else None
