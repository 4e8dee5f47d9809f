"""The rows of a sweep's results: each learner's winner and its reference config, on the test seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np

from sweeps.results import statistics
from sweeps.results.results import Results
from sweeps.results.units import Units
from sweeps.search.group import RunGroup
from sweeps.spec import LearnerSpec
from tacl.core import Values
from tacl.experiment import Result

# Where an entry's hyperparameters come from, as the "values" column of results.csv spells it.
EntryKind = Literal["tuned", "not tuned", "tuned earlier", "fixed", "reference", "Table 2"]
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
        group: The runs on the test seeds of all the searches. Its config is that of the first of `parts`.
        is_main: Whether the entry represents its learner. That is the winner if the learner has one.
        parts: The same runs by config: those of each search's winner, or of the one reference.
        units: What its intervals and tests are over.
    """

    learner: LearnerSpec
    kind: EntryKind
    group: RunGroup
    is_main: bool
    parts: list[RunGroup]
    units: Units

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
        sizes = [[part.config.values.get(key) for key in BUFFER_SETTINGS] for part in self.parts]
        return max(sum(size for size in own if isinstance(size, int)) for own in sizes) or None

    @property
    def seconds_per_step(self) -> float | None:
        """The median over the finished runs, or None if they did not record it."""
        return _median([result.seconds_per_step for result in self.ok_runs])

    @property
    def state_bytes(self) -> float | None:
        """The median over the finished runs, or None if they did not record it."""
        return _median([result.state_bytes for result in self.ok_runs])

    @property
    def ok_costs(self) -> dict[int, float]:
        """The cost of each finished seed."""
        return {seed: self.group.costs[seed] for seed in self.group.ok_results}

    @property
    def unit_costs(self) -> list[float]:
        """The costs that its intervals rest on: one for each finished seed, or for each search."""
        return self.units.values(self.ok_costs)

    @property
    def has_enough_for_a_test(self) -> bool:
        return len(self.unit_costs) >= self.units.fewest_for_a_test

    def has_only(self, values: Values) -> bool:
        """Return whether all its runs had these hyperparameters."""
        return all(part.config.values == values for part in self.parts)

    def error_bar(self, scores: Sequence[float]) -> tuple[float, float]:
        """Return the ends of one standard error around the mean of `scores`, which has one for each finished seed."""
        metric = self.group.metric
        costs = self.units.values(dict(zip(self.group.ok_results, map(metric.cost, scores), strict=True)))
        return metric.standard_error_limits([metric.score_from_cost(cost) for cost in costs])

    def interval(self) -> tuple[float, float] | None:
        """Return the 95% t interval of the mean that ranks the entry, or None if it has fewer than two units."""
        group = self.group
        if len(self.unit_costs) < 2:
            return None
        estimate = statistics.estimate(self.unit_costs)
        low, high = sorted(
            group.metric.score_from_cost(end) for end in (estimate.low, estimate.high) if end is not None
        )
        return low, high

    def scores_at_end(self, adapted: bool) -> list[float]:
        """Return each finished run's mean over the tasks at the end, with or without a context batch."""
        return statistics.finite_means([result.task_scores("end", adapted) for result in self.ok_runs])

    def mean_at_end(self, adapted: bool) -> float | None:
        """Return the metric's mean of `scores_at_end`, or None if there are none."""
        scores = self.scores_at_end(adapted)
        return self.group.metric.average(scores) if scores else None

    @property
    def search_means(self) -> list[float]:
        """The mean test score of each search's winner, as far as it has a finished seed."""
        return [part.average for part in self.parts if part.average is not None]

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
    finals, reference = results.finals(learner), results.reference(learner)
    configs: dict[EntryKind, list[RunGroup]] = {}
    if results.is_tuned(learner):
        configs["tuned"] = finals
    elif not (reference and reference.complete and all(f.config.values == reference.config.values for f in finals)):
        configs["not tuned"] = finals  # The search tried a single config, which the reference does not already show.
    configs[_reference_kind(results, learner)] = [reference] if reference else []

    entries: list[Entry] = []
    seeds = results.spec.seeds
    for kind, parts in configs.items():
        if any(part.results for part in parts):
            group = RunGroup.pooled(parts, seeds.all_for_tests)
            entries.append(Entry(learner, kind, group, is_main=not entries, parts=parts, units=Units(seeds)))
    return entries


def _reference_kind(results: Results, learner: LearnerSpec) -> EntryKind:
    if learner.earlier_searches and not learner.space:
        return "tuned earlier"
    if results.spec.published_values_in_use(learner):
        return "Table 2"
    return "reference" if learner.space else "fixed"


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None
