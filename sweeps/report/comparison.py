"""The learners side by side on the fresh seeds."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from sweeps.folder import Sweep
from sweeps.report import statistics
from sweeps.report.statistics import ALPHA, FEWEST_SEEDS, Estimate
from sweeps.report.table import Cell, Table
from sweeps.search.standings import Group
from sweeps.spec.model import LearnerSpec
from tacl import paper

_SUMMARIES = {
    "learned_score": "just learned",
    "unadapted_score": "end, no context",
    "forgetting": "forgetting",
    "online_score": "online",
    "recovery_steps": "steps to recover",
    "replay_recovery_steps": "steps on replay",
}


@dataclass(frozen=True, eq=False)
class Entry:
    """A config on the fresh seeds. `leads` marks the one that stands for its learner: the tuned one, if any."""

    learner: LearnerSpec
    values: str
    group: Group
    leads: bool

    @property
    def title(self) -> str:
        return f"{self.learner.title}, {self.values}"


@dataclass(frozen=True)
class Difference:
    first: Entry
    second: Entry
    estimate: Estimate
    p_value: float | None


class Comparison:
    """Entries that still lack seeds are shown, and left out of every test."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.metric = sweep, sweep.standings.metric
        self.entries = [entry for learner in sweep.spec.learners.values() for entry in self._entries(learner)]
        complete = [entry for entry in self.entries if entry.group.complete]
        self.contenders = [entry for entry in complete if not entry.learner.is_oracle]
        winners = (entry for entry in self.contenders if entry.group.can_win)
        self.best = min(winners, key=lambda entry: self.metric.cost(entry.group.mean), default=None)
        pairs = [
            (a, b)
            for a, b in combinations(complete, 2)
            if (a.leads and b.leads) or a.learner is b.learner or self.best in (a, b)
        ]
        gaps = [[x - y for x, y in zip(a.group.scores, b.group.scores, strict=True)] for a, b in pairs]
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
        return [entry for entry in self.contenders if entry is self.best or entry in tied]

    def results_table(self) -> Table:
        rows: list[list[Cell]] = []
        for entry in self.entries:
            values = entry.values if entry.group.complete else f"{entry.values} (unfinished)"
            rows.append([entry.learner.title, values, *statistics.estimate(entry.group.scores), entry.group.diverged])
        note = (
            f"Mean over tasks, on fresh seeds, with a 95% t interval. A diverged seed counts at the trivial score, "
            f"{self.sweep.provenance.trivial_score:.4g}. "
        )
        if self.has_enough_seeds:
            note += "Bold marks the best and all that can't be told from it (paired t-tests, Holm, 5%)."
        else:
            note += f"There are too few seeds to tell which is best: that takes at least {FEWEST_SEEDS}."
        if any(entry.learner.is_oracle for entry in self.entries):
            note += " The oracle is told the task, and does not compete."
        header = ["learner", "values", "mean", "SD", "n", "95% low", "95% high", "diverged"]
        smallest = min((entry.group.mean for entry in self.entries if entry.group.mean > 0), default=1)
        decimals = max(3, 1 - math.floor(math.log10(smallest)))
        bold = {(self.entries.index(entry), 2) for entry in self.leaders()}
        return Table("results", f"Test {self.metric.name} ({self._origin})", note, header, rows, bold, f".{decimals}f")

    def differences_table(self) -> Table:
        def verdict(d: Difference) -> str:
            if d.p_value is None:
                return "too few seeds to tell"
            return (
                "can't tell"
                if d.p_value >= ALPHA
                else "A is better"
                if self.metric.cost(d.estimate.mean) < 0
                else "B is better"
            )

        rows: list[list[Cell]] = [
            [d.first.title, d.second.title, d.estimate.mean, d.estimate.low, d.estimate.high, d.p_value, verdict(d)]
            for d in self.differences
        ]
        note = (
            "On the same seeds. The p values are of paired t-tests, Holm-corrected over all rows; "
            "the intervals are not corrected."
        )
        header = ["A", "B", "A − B", "95% low", "95% high", "p", "verdict"]
        return Table(
            "differences",
            f"Paired differences in test {self.metric.name} ({self._origin})",
            note,
            header,
            rows,
            number_format=".3g",
        )

    def summaries_table(self) -> Table:
        finished = [[r for r in entry.group.results.values() if r.status == "ok"] for entry in self.entries]
        keys = [key for key in _SUMMARIES if any(key in result.summaries for results in finished for result in results)]
        rows: list[list[Cell]] = []
        for entry, results in zip(self.entries, finished, strict=True):
            columns = [
                [r.score for r in results],
                *([r.summaries[k] for r in results if k in r.summaries] for k in keys),
            ]
            rows.append([entry.title, len(results), *(fmean(column) if column else None for column in columns)])
        note = "Means over the n fresh seeds that did not diverge."
        header = ["learner", "n", "score", *(_SUMMARIES[key] for key in keys)]
        return Table(
            "summaries",
            f"Forgetting and recovery, in {self.metric.name} ({self._origin})",
            note,
            header,
            rows,
            number_format=".3g",
        )

    def hyperparameters_table(self) -> Table:
        standings, rows = self.sweep.standings, list[list[Cell]]()
        for learner in self.sweep.spec.learners.values():
            if best := standings.final(learner) or standings.best(standings.searched(learner)):
                published = paper.table_2(self.sweep.spec.benchmark, learner.method)
                for key, dimension in learner.space.items():
                    found = best.config.values[key]
                    rows.append(
                        [
                            learner.title,
                            key,
                            found if isinstance(found, float) else str(found),
                            published.get(key),
                            str(dimension),
                        ]
                    )
        note = "The published values are those of Table 2 in He et al. (2019), for the paper's own scale."
        header = ["learner", "hyperparameter", "found", "published", "searched"]
        return Table("hyperparameters", f"Hyperparameters ({self._origin})", note, header, rows, number_format=".6g")

    @property
    def _origin(self) -> str:
        return f"{self.sweep.spec.benchmark}, profile {self.sweep.provenance.profile}"

    def _entries(self, learner: LearnerSpec) -> list[Entry]:
        standings = self.sweep.standings
        kind = "Table 2" if learner.reference == "paper" else "reference" if learner.space else "fixed"
        groups = {"tuned": standings.final(learner), kind: standings.reference(learner)}
        scored = [(values, group) for values, group in groups.items() if group and group.results]
        return [Entry(learner, values, group, leads=index == 0) for index, (values, group) in enumerate(scored)]
