"""Ranks the learners of one sweep on the test seeds, and tests their differences."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from sweeps.results import statistics
from sweeps.results.results import Results
from sweeps.results.statistics import ALPHA, MIN_SEEDS, Estimate
from sweeps.search.group import RunGroup
from sweeps.spec import LearnerSpec
from tacl.catalog import paper
from tacl.experiment import Result, ScoreName

# Where an entry's hyperparameters come from, as the "values" column of results.csv spells it.
EntryKind = Literal["tuned", "not tuned", "fixed", "reference", "Table 2"]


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
        return [result for result in self.group.results.values() if result.status == "ok"]

    def mean_matrix(self) -> np.ndarray | None:
        """Return the mean of `Result.matrix` over `ok_runs`, with NaN for a score that was not finite, or None."""
        matrices = [result.matrix for result in self.ok_runs if result.matrix]
        return np.array(matrices, dtype=float).mean(0) if matrices else None


@dataclass(frozen=True)
class Difference:
    """A paired comparison of two entries.

    Attributes:
        first: One entry.
        second: The other.
        estimate: The estimate of the first's cost minus the second's, on the same seed.
        p_value: The Holm-corrected p-value, or None if there are too few seeds.
    """

    first: Entry
    second: Entry
    estimate: Estimate
    p_value: float | None


class Effect(NamedTuple):
    """A difference on the scale of scores, such as a ratio of MSEs, with its 95% interval."""

    value: float
    low: float | None
    high: float | None


class Comparison:
    """The learners of a sweep side by side.

    Attributes:
        entries: Every config that has a result on the test seeds. Those that still lack seeds are shown, but are left
            out of the ranks and the tests.
        ranked: The complete entries, without the oracles and the bounds.
        best: The ranked entry with the lowest cost, if any has a run that did not diverge.
        differences: The paired comparisons.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.metric = results.metric
        self.entries = [entry for learner in results.spec.learners.values() for entry in _entries(results, learner)]
        complete = [entry for entry in self.entries if entry.group.complete]
        self.ranked = [entry for entry in complete if not entry.learner.traits.is_bound]
        candidates = [entry for entry in self.ranked if entry.group.can_win]
        self.best = min(candidates, key=lambda entry: entry.group.cost, default=None)
        self.differences = _paired_differences([pair for pair in combinations(complete, 2) if self._is_tested(*pair)])

    @property
    def has_enough_seeds(self) -> bool:
        """Whether the sweep has enough test seeds for significance tests."""
        return self.results.spec.options.final_seeds >= MIN_SEEDS

    @property
    def ok_runs(self) -> list[Result]:
        """The results of all entries' runs that did not diverge."""
        return [result for entry in self.entries for result in entry.ok_runs]

    @property
    def adapted(self) -> bool:
        """Whether the per-task scores that go with the sweep's score are those measured with a context batch."""
        return self.results.spec.options.score == "adapted"

    @property
    def score_name(self) -> ScoreName:
        """The kind of score that the runs have. A stream in row order is scored online, whatever the spec says."""
        if any(result.task_scores("online") for result in self.ok_runs):
            return "online"
        return self.results.spec.options.score

    def leaders(self) -> list[Entry]:
        """Return the best entry and those that are not significantly different from it, or [] with too few seeds."""
        if self.best is None or not self.has_enough_seeds:
            return []
        tied = {self.best}
        for difference in self.differences:
            pair = {difference.first, difference.second}
            if self.best in pair and difference.p_value is not None and difference.p_value >= ALPHA:
                tied |= pair
        return [entry for entry in self.ranked if entry in tied and entry.group.can_win]

    def rank(self, entry: Entry) -> int | None:
        """Return an entry's rank, which is 1 for the best, or None if it is not ranked."""
        if entry not in self.ranked:
            return None
        return 1 + sum(other.group.cost < entry.group.cost for other in self.ranked)

    def effect(self, difference: Difference) -> Effect:
        """Convert a difference of costs to the scale of scores."""
        estimate = difference.estimate
        value = self.metric.score_from_cost(estimate.mean)
        if estimate.low is None or estimate.high is None:
            return Effect(value, None, None)
        low, high = sorted([self.metric.score_from_cost(estimate.low), self.metric.score_from_cost(estimate.high)])
        return Effect(value, low, high)

    def ranking_at_end(self, adapted: bool) -> dict[Entry, float]:
        """Return the ranked learners' mean task scores at the end, best first, with or without a context batch."""
        means = {}
        for entry in self.ranked:
            scores = [result.task_scores("end", adapted) for result in entry.ok_runs]
            if entry.is_main and scores and scores[0]:
                means[entry] = float(np.array(scores, dtype=float).mean())
        return dict(sorted(means.items(), key=lambda item: self.metric.as_error(item[1])))

    def context_changes_ranking(self) -> bool:
        """Return whether some learner beats another with a context batch, and loses to it without one."""
        with_context, without_context = self.ranking_at_end(adapted=True), self.ranking_at_end(adapted=False)
        as_error = self.metric.as_error
        return any(
            with_context[better] != with_context[worse]
            and as_error(without_context[better]) > as_error(without_context[worse])
            for better, worse in combinations(with_context, 2)
        )

    def _is_tested(self, first: Entry, second: Entry) -> bool:
        """Return whether a pair is worth a test. Every test that is made weakens the others, through the correction."""
        return (first.is_main and second.is_main) or first.learner is second.learner or self.best in (first, second)


def _entries(results: Results, learner: LearnerSpec) -> list[Entry]:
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


def _paired_differences(pairs: list[tuple[Entry, Entry]]) -> list[Difference]:
    """Test each pair of complete entries on their common seeds, with one correction over all pairs."""
    cost_differences = [
        [first.group.costs[seed] - second.group.costs[seed] for seed in first.group.seeds] for first, second in pairs
    ]
    p_values = statistics.holm([statistics.paired_p_value(values) for values in cost_differences])
    return [
        Difference(first, second, statistics.estimate(values), p_value)
        for (first, second), values, p_value in zip(pairs, cost_differences, p_values, strict=True)
    ]
