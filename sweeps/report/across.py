"""Several sweeps side by side: learners as rows, and as columns whatever differs between the sweeps."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from matplotlib.axes import Axes

from sweeps.report import contrast, statistics, style
from sweeps.report.comparison import Comparison, Entry
from sweeps.report.latex import Named
from sweeps.report.paper_table import footnote, mean_and_sd, measure
from sweeps.report.prose import and_listed, benchmark_name
from sweeps.report.report_table import Cell, ReportTable
from sweeps.store import Sweep
from tacl.core import InputError


class Across:
    def __init__(self, sweeps: Sequence[Sweep]) -> None:
        self.columns = [Comparison(sweep) for sweep in sweeps]
        if empty := [str(each.sweep.folder.path) for each in self.columns if not each.entries]:
            raise InputError(f"{empty[0]} has no results on fresh seeds yet. Finish it, or leave it out.")
        self.differing = contrast.differing(sweeps)
        self.headings = contrast.headings(sweeps)
        self.rows: dict[Named, dict[int, Entry]] = {}
        for index, column in enumerate(self.columns):
            for entry in column.entries:
                suffix = f", {entry.values}" * (not entry.leads)
                self.rows.setdefault(Named(entry.learner.title + suffix, entry.title.proper), {})[index] = entry

    def results(self) -> ReportTable:
        """Learners are tested against each other within a column."""
        cells = [[row.get(index) for index in range(len(self.columns))] for row in self.rows.values()]
        rows: list[list[Cell]] = [
            [name, *map(mean_and_sd, self.columns, row)] for name, row in zip(self.rows, cells, strict=True)
        ]
        leaders = [entry for column in self.columns for entry in column.leaders()]
        bold = {(r, c + 1) for r, row in enumerate(cells) for c, entry in enumerate(row) if entry in leaders}
        measures, names, scores = (
            list(dict.fromkeys(map(describe, self.columns)))
            for describe in (measure, lambda each: benchmark_name(each.sweep.spec), lambda each: each.score_in_words)
        )
        headings = [
            Named(*(f"{text}, {measure(column)}" if len(measures) > 1 else text for text in (heading, heading.proper)))
            for heading, column in zip(self.headings, self.columns, strict=True)
        ]
        title = f"{and_listed(measures)} on {and_listed(names)}" + f", {scores[0]}" * (len(scores) == 1)
        return ReportTable("comparison", title, footnote(self.columns), ["Method", *headings], rows, bold)

    def differences(self) -> ReportTable:
        rows: list[list[Cell]] = []
        p_values = []
        for name, row in self.rows.items():
            for (i, a), (j, b) in combinations(row.items(), 2):
                first, second = self.columns[i], self.columns[j]
                if first.metric != second.metric or not (a.group.complete and b.group.complete):
                    continue
                if paired := first.sweep.learner_identity(a.learner.label).has_same_batches(
                    second.sweep.learner_identity(b.learner.label)
                ):
                    gaps = [cost - b.group.costs[seed] for seed, cost in a.group.costs.items() if seed in b.group.costs]
                    gap, p = statistics.estimate(gaps).mean, statistics.paired_p_value(gaps)
                else:
                    costs = (list(entry.group.costs.values()) for entry in (a, b))
                    gap, p = a.group.cost - b.group.cost, statistics.unpaired_p_value(*costs)
                effect = (
                    f"{first.metric.score_from_cost(gap):.3g}×"
                    if first.metric.compares_by_ratio
                    else first.metric.score_from_cost(gap) + 0
                )
                rows.append([name, self.headings[i], self.headings[j], effect, "paired" if paired else "unpaired"])
                p_values.append(p)
        rows = [[*row, p] for row, p in zip(rows, statistics.holm(p_values), strict=True)]
        note = (
            "A ratio of MSEs, or a difference of accuracies. Seeds are paired only where both sweeps have the same "
            "stream; otherwise the test is Welch's. The p values are Holm-corrected over all rows."
        )
        header = ["learner", "A", "B", "A against B", "test", "p"]
        return ReportTable("differences", "Each learner between the sweeps", note, header, rows, number_format=".3g")

    def __iter__(self) -> Iterator[style.Picture]:
        metrics = list(dict.fromkeys(column.metric for column in self.columns))
        figure, (axes,) = style.grid(1, len(metrics))
        handles: dict[str, Any] = {}
        for ax, metric in zip(axes, metrics, strict=True):
            handles |= self._panel(ax, [index for index, column in enumerate(self.columns) if column.metric == metric])
            ax.set_ylabel(f"test {metric.name}")
            ax.set_ylim(0, 1.02 if metric.higher_is_better else None)
        style.legend(figure, handles)
        yield style.Picture("comparison", "Mean ± SD over the fresh seeds of each sweep.", figure)

    def _panel(self, ax: Axes, shown: list[int]) -> dict[str, Any]:
        looks = style.looks(dict.fromkeys(e.learner.label for row in self.rows.values() for e in row.values()))
        is_a_scale = len(self.differing) == 1 and all(
            type(v) in (int, float) for v in next(iter(self.differing.values()))
        )
        handles = {}
        for number, (name, row) in enumerate(self.rows.items()):
            if points := {x: row[index] for x, index in enumerate(shown) if index in row}:
                entry, estimates = (
                    next(iter(row.values())),
                    [statistics.estimate(e.group.scores) for e in points.values()],
                )
                x = [place + 0.3 * ((number + 0.5) / len(self.rows) - 0.5) for place in points]
                look: dict[str, Any] = looks[entry.learner.label]._asdict() | {"ls": "-" if is_a_scale else ""}
                look |= {} if entry.leads else {"markerfacecolor": "none", "alpha": 0.6}
                means, sds = [each.mean for each in estimates], [each.sd or 0 for each in estimates]
                handles[name.proper] = ax.errorbar(x, means, sds, elinewidth=0.8, **look)
        ax.set_xticks(range(len(shown)), [style.literal(self.headings[i].proper.replace(", ", "\n")) for i in shown])
        ax.set_xlim(-0.5, len(shown) - 0.5)
        return handles
