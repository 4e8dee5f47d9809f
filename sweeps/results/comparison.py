"""Ranks the learners of one sweep on the test seeds, and tests their differences."""

from collections.abc import Collection
from itertools import combinations, permutations
from typing import Literal

from sweeps.results.difference import Difference, holm_corrected
from sweeps.results.entry import Entry, entries_of
from sweeps.results.results import Results
from sweeps.results.statistics import ALPHA
from sweeps.results.units import Units
from sweeps.search.group import RankKey
from tacl.experiment import Result

# How an entry compares with the best one.
Verdict = Literal[
    "best",
    "tied",
    "not significantly worse",
    "significantly worse",
    "diverged more often",
    "diverged",
    "too few seeds to tell",
    "too few searches to tell",
    "better on shared seeds",
    "unfinished",
    "upper bound",
]


class Comparison:
    """The learners of a sweep side by side.

    Entries are ranked by their share of diverged seeds, and then by the mean that the tables print.

    Attributes:
        units: What the intervals and the tests are over.
        entries: Every config that has a result on the test seeds. Those that still lack seeds are shown, but are left
            out of the ranks and the tests.
        ranked: The complete entries that have a finished seed, without the oracles and the bounds.
        best: The first in rank, if any entry is ranked.
        differences: The paired comparisons, with Holm-corrected p-values.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.metric = results.metric
        self.units = Units(results.spec.seeds)
        self.entries = [entry for learner in results.spec.learners.values() for entry in entries_of(results, learner)]
        complete = [entry for entry in self.entries if entry.group.complete]
        self.ranked = [entry for entry in complete if entry.group.can_win and not entry.learner.traits.is_bound]
        self.best = min(self.ranked, key=lambda entry: entry.group.rank_key, default=None)
        pairs = [pair for pair in combinations(complete, 2) if self._is_tested(*pair)]
        self.differences = holm_corrected([Difference.paired(*pair) for pair in pairs])

    @property
    def ok_runs(self) -> list[Result]:
        """The results of all entries' runs that did not diverge."""
        return [result for entry in self.entries for result in entry.ok_runs]

    @property
    def by_rank(self) -> list[Entry]:
        """All the entries in the order of a table: the best first, and those that are not ranked last."""
        return sorted(self.entries, key=lambda entry: (entry not in self.ranked, entry.group.rank_key))

    @property
    def context_reveals_task(self) -> bool:
        """Whether the stream has several classification tasks, which the field scores without a context batch."""
        has_tasks = any(len(result.task_scores("end")) > 1 for result in self.ok_runs)
        return has_tasks and self.results.provenance.loss == "cross_entropy"

    @property
    def ran_on_several_processors(self) -> bool:
        """Whether the entries' runs used more than one model of CPU or GPU, so that their times can't be compared."""
        jobs = [part.job(seed) for entry in self.entries for part in entry.parts for seed in part.ok_results]
        return len({self.results.records.runs[job].processor for job in jobs} - {""}) > 1

    @property
    def adapted(self) -> bool:
        """Whether the per-task scores that go with the sweep's score are those measured with a context batch."""
        return self.results.spec.options.score == "adapted"

    def rank(self, entry: Entry, among: Collection[Entry] | None = None) -> int | None:
        """Return an entry's rank among some entries or all, which is 1 for the best, or None if it is not ranked."""
        if entry not in self.ranked:
            return None
        rivals = [other for other in self.ranked if among is None or other in among]
        return 1 + sum(other.group.rank_key < entry.group.rank_key for other in rivals)

    def p_against_best(self, entry: Entry) -> float | None:
        """Return the p-value that decides whether an entry is among the `leaders`, or None if no test decides that.

        It is None for the best itself, for an entry that diverged more often than the best, if there are too few
        seeds, and if a significant test favours the entry.
        """
        if entry not in self._contenders():
            return None
        difference = self._difference(self.best, entry)
        if difference is None or (difference.is_significant and difference.better is not self.best):
            return None
        return difference.p_value

    def verdict(self, entry: Entry) -> Verdict:
        """Say how an entry compares with the best one."""
        if not entry.group.complete:
            return "unfinished"
        if entry.learner.traits.is_bound:
            return "upper bound"
        if entry is self.best:
            return "best"
        if entry not in self._contenders():
            return "diverged more often" if self.best else "diverged"
        if self.rank(entry) == 1:
            return "tied"
        difference = self._difference(self.best, entry)
        if difference is None or difference.p_value is None:
            return "too few searches to tell" if self.units.are_searches else "too few seeds to tell"
        if not difference.is_significant:
            return "not significantly worse"
        return "significantly worse" if difference.better is self.best else "better on shared seeds"

    def leaders(self) -> list[Entry]:
        """Return the entries to print in bold: the best, and those that neither divergence nor a test puts behind it.

        There are none if the best has too few finished seeds or searches for a test.
        """
        if self.best is None or not self.best.has_enough_for_a_test:
            return []
        return [entry for entry in self._contenders() if (p := self.p_against_best(entry)) is None or p >= ALPHA]

    def ranking_at_end(self, adapted: bool) -> dict[Entry, RankKey]:
        """Rank the main entries by their task scores at the end, with or without a context batch, best first."""
        keys = {}
        for entry in self.ranked:
            if entry.is_main and (scores := entry.scores_at_end(adapted)):
                keys[entry] = RankKey.of(self.metric, scores, entry.group.diverged)
        return dict(sorted(keys.items(), key=lambda item: item[1]))

    def context_changes_ranking(self) -> bool:
        """Return whether some learner beats another with a context batch, and loses to it without one."""
        with_context, without_context = self.ranking_at_end(adapted=True), self.ranking_at_end(adapted=False)
        return any(
            with_context[a] < with_context[b] and without_context[a] > without_context[b]
            for a, b in permutations(with_context.keys() & without_context.keys(), 2)
        )

    def differ(self, first: Entry, second: Entry) -> bool:
        """Return whether a test has found one of two entries significantly better."""
        difference = self._difference(first, second)
        return difference is not None and difference.better is not None

    def _difference(self, first: Entry | None, second: Entry) -> Difference | None:
        return next((each for each in self.differences if {each.first, each.second} == {first, second}), None)

    def _contenders(self) -> list[Entry]:
        """Return the ranked entries with the lowest share of diverged seeds."""
        shares = {entry: entry.group.rank_key.diverged_share for entry in self.ranked}
        return [entry for entry, share in shares.items() if share == min(shares.values())]

    def _is_tested(self, first: Entry, second: Entry) -> bool:
        """Return whether a pair is worth a test. Every test that is made weakens the others, through the correction."""
        return (first.is_main and second.is_main) or first.learner is second.learner or self.best in (first, second)
