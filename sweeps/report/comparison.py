"""The learners side by side on the fresh seeds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from sweeps.report import statistics
from sweeps.report.latex import Named
from sweeps.report.statistics import ALPHA, FEWEST_SEEDS, Estimate
from sweeps.results import Results
from sweeps.search.group import RunGroup
from sweeps.spec import LearnerSpec
from sweeps.store import Sweep
from tacl.catalog import paper
from tacl.experiment import SCORES_IN_WORDS, Result


def name_of(learner: LearnerSpec) -> Named:
    return Named(learner.title, learner.proper_title)


@dataclass(frozen=True, eq=False)
class Entry:
    """A config on the fresh seeds. `leads` marks the one that stands for its learner: the tuned one, if any."""

    learner: LearnerSpec
    values: str
    group: RunGroup
    leads: bool

    @property
    def title(self) -> Named:
        proper = self.learner.proper_title + f", {self.values}" * (not self.leads)
        return Named(f"{self.learner.title}, {self.values}", proper)

    @property
    def survivors(self) -> list[Result]:
        return [result for result in self.group.results.values() if result.status == "ok"]

    def curves(self, curve: Callable[[Result], Any]) -> np.ndarray:
        """Of the seeds that did not diverge and have it, with NaN where a prediction was not finite."""
        return np.array([found for found in map(curve, self.survivors) if len(found)], dtype=float)


@dataclass(frozen=True)
class Difference:
    """`estimate` is of the first's cost less the second's, on the same seed."""

    first: Entry
    second: Entry
    estimate: Estimate
    p_value: float | None


class Comparison:
    """Entries that still lack seeds are shown, and left out of every test."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.metric = sweep, sweep.metric
        self.entries = [entry for learner in sweep.spec.learners.values() for entry in self._entries(learner)]
        complete = [entry for entry in self.entries if entry.group.complete]
        self.contenders = [entry for entry in complete if not entry.learner.traits.is_bound]
        winners = (entry for entry in self.contenders if entry.group.can_win)
        self.best = min(winners, key=lambda entry: entry.group.cost, default=None)
        pairs = [
            (a, b)
            for a, b in combinations(complete, 2)
            if (a.leads and b.leads) or a.learner is b.learner or self.best in (a, b)
        ]
        gaps = [[a.group.costs[seed] - b.group.costs[seed] for seed in a.group.seeds] for a, b in pairs]
        adjusted = statistics.holm([statistics.paired_p_value(gap) for gap in gaps])
        self.differences = [
            Difference(*pair, statistics.estimate(gap), p) for pair, gap, p in zip(pairs, gaps, adjusted, strict=True)
        ]

    @property
    def has_enough_seeds(self) -> bool:
        return self.sweep.spec.options.final_seeds >= FEWEST_SEEDS

    def leaders(self) -> list[Entry]:
        """The best, and all that can't be told from it."""
        if not (self.has_enough_seeds and self.best):
            return []
        with_best = [d for d in self.differences if self.best in (d.first, d.second)]
        tied = {
            entry for d in with_best if d.p_value is not None and d.p_value >= ALPHA for entry in (d.first, d.second)
        }
        return [entry for entry in self.contenders if entry is self.best or (entry in tied and entry.group.can_win)]

    def rank(self, entry: Entry) -> int | None:
        better = sum(other.group.cost < entry.group.cost for other in self.contenders)
        return better + 1 if entry in self.contenders else None

    def in_scores(self, difference: Difference) -> list[float | None]:
        """The ratio of the MSEs or the difference of the accuracies, and its interval."""
        mean, _, _, low, high = difference.estimate
        interval = (
            [None, None] if low is None or high is None else sorted(map(self.metric.score_from_cost, (low, high)))
        )
        return [self.metric.score_from_cost(mean), *interval]

    @property
    def adapted(self) -> bool:
        """Whether the tasks' scores that go with the sweep's score are those with a context."""
        return self.sweep.spec.options.score == "adapted"

    @property
    def score_in_words(self) -> str:
        in_row_order = any(result.task_scores("online") for entry in self.entries for result in entry.survivors)
        return SCORES_IN_WORDS["online" if in_row_order else self.sweep.spec.options.score]

    def remarks(self) -> list[str]:
        return [*self._gains_from_tuning(), *self._effect_of_the_context()]

    def _effect_of_the_context(self) -> Iterator[str]:
        entries = [e for e in self.contenders if e.leads and e.survivors and e.survivors[0].task_scores("end")]

        def ranking(adapted: bool) -> list[tuple[Entry, float]]:
            means = {e: float(np.mean(e.curves(lambda r: r.task_scores("end", adapted)))) for e in entries}
            return sorted(means.items(), key=lambda item: self.metric.as_error(item[1]))

        cued, uncued = ranking(True), ranking(False)
        place = {entry: self.metric.as_error(mean) for entry, mean in uncued}
        if any(place[a] > place[b] for (a, x), (b, y) in combinations(cued, 2) if x != y):
            first, second = (", ".join(f"{e.learner.title} {mean:.3g}" for e, mean in each) for each in (cued, uncued))
            yield f"The context changes the ranking at the end. With it: {first}. Without it: {second}."

    def _gains_from_tuning(self) -> Iterator[str]:
        for difference in (each for each in self.differences if each.first.learner is each.second.learner):
            tuned, other, (value, low, high) = difference.first, difference.second, self.in_scores(difference)
            if tuned.values != "tuned":
                continue
            whose, form = (
                "Table 2's" if other.values == "Table 2" else "the reference's",
                ".2g" if self.metric.compares_by_ratio else "+.3f",
            )
            if tuned.group.config.values == other.group.config.values:
                yield f"{tuned.learner.title}: the search found no better values than {whose}."
                continue
            gain = f"{value:{form}} {'times' if self.metric.compares_by_ratio else 'on'} {whose}"
            interval = f", 95% interval {low:{form}} to {high:{form}}" if low is not None else ""
            diverged = f" Seeds that diverged: {tuned.group.diverged} tuned, {other.group.diverged} not."
            yield f"{tuned.learner.title}: the tuned {self.metric.name} is {gain}{interval}." + diverged * (
                not (tuned.group.is_healthy and other.group.is_healthy)
            )

    def _entries(self, learner: LearnerSpec) -> list[Entry]:
        standings, spec = Results.of(self.sweep), self.sweep.spec
        table_2 = paper.published_values(spec.benchmark, learner.method)
        is_published = table_2 and table_2.items() <= (spec.reference_values(learner) or {}).items()
        kind = "Table 2" if is_published else "reference" if learner.space else "fixed"
        final, reference = standings.final(learner), standings.reference(learner)
        if standings.is_tuned(learner):
            groups = {"tuned": final, kind: reference}
        elif final and reference and final.config.values == reference.config.values and reference.complete:
            groups = {kind: reference}
        else:
            groups = {"not tuned": final, kind: reference}
        scored = [(values, group) for values, group in groups.items() if group and group.results]
        return [Entry(learner, values, group, leads=index == 0) for index, (values, group) in enumerate(scored)]
