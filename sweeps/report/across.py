"""The tables and the figure that compare several sweeps, with a row for each learner and a column for each sweep."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes

from sweeps.report import style
from sweeps.report.names import Name, entry_name, learner_name, setting_symbol
from sweeps.report.paper_table import bold_cells, footnote, mean_and_sd
from sweeps.report.prose import benchmark_name, join_with_and
from sweeps.report.report_table import Cell, ReportTable
from sweeps.report.style import ReportFigure
from sweeps.results import Results, statistics
from sweeps.results.across import AcrossSweeps, Row
from sweeps.results.contrast import differing_settings, setting_name
from tacl.experiment import SCORE_DESCRIPTIONS

_MAX_SETTINGS_IN_HEADING = 3


class AcrossReport:
    """Presents several sweeps side by side.

    Attributes:
        across: The sweeps and their numbers.
        differing: The settings in which the sweeps differ, each with its value in every sweep.
        headings: The name of each sweep's column.
    """

    def __init__(self, across: AcrossSweeps) -> None:
        self.across = across
        self._benchmarks = [benchmark_name(results.spec) for results in across.sweeps]
        self.differing = differing_settings(across.sweeps, self._benchmarks)
        self.headings = _headings(across.sweeps, self.differing)

    def main_table(self) -> ReportTable:
        """Tabulate each learner's mean ± SD in each sweep. Bold marks the leaders within a column."""
        columns = self.across.columns
        grid = [[row.get(index) for index in range(len(columns))] for row in self.across.rows]
        rows: list[list[Cell]] = [
            [_row_name(row), *map(mean_and_sd, columns, entries)]
            for row, entries in zip(self.across.rows, grid, strict=True)
        ]
        leaders = [entry for column in columns for entry in column.leaders()]

        metrics = _unique(column.metric.heading for column in columns)
        headings = self.headings
        if len(metrics) > 1:
            headings = [
                Name(f"{heading}, {column.metric.heading}", f"{heading.proper}, {column.metric.heading}")
                for heading, column in zip(headings, columns, strict=True)
            ]
        title = f"{join_with_and(metrics)} on {join_with_and(_unique(self._benchmarks))}"
        scores = _unique(SCORE_DESCRIPTIONS[column.score_name] for column in columns)
        if len(scores) == 1:
            title += f", {scores[0]}"
        header = ["Method", *headings]
        return ReportTable("comparison", title, footnote(columns), header, rows, bold_cells(grid, leaders))

    def differences_table(self) -> ReportTable:
        """Tabulate each learner's comparisons between pairs of sweeps, with their p-values."""
        rows: list[list[Cell]] = []
        for difference in self.across.differences():
            sweeps = [self.headings[difference.first], self.headings[difference.second]]
            effect = self.across.sweeps[difference.first].metric.effect_cell(difference.effect)
            test = "paired" if difference.paired else "unpaired"
            rows.append([_row_name(difference.row), *sweeps, effect, test, difference.p_value])
        effects = _unique(f"{results.metric.effect_name} {results.metric.name}" for results in self.across.sweeps)
        note = (
            f"A is compared with B by {join_with_and(effects)}. Seeds are paired only where both sweeps have the same "
            "stream; otherwise the test is Welch's. The p-values are Holm-corrected over all rows."
        )
        header = ["learner", "A", "B", "A against B", "test", "p"]
        return ReportTable("differences", "Each learner between the sweeps", note, header, rows, number_format=".3g")

    def figures(self) -> Iterator[ReportFigure]:
        """Yield the figure of each learner's score in each sweep, with a panel for each metric."""
        panels = self.across.columns_by_metric()
        figure, (axes,) = style.subplots(1, len(panels))
        handles: dict[str, Any] = {}
        for ax, columns in zip(axes, panels, strict=True):
            handles |= self._draw_panel(ax, columns)
        style.add_legend(figure, handles)
        yield ReportFigure("comparison", "Mean ± SD over the test seeds of each sweep.", figure)

    def _draw_panel(self, ax: Axes, columns: list[int]) -> dict[str, Any]:
        """Plot the sweeps with the indices `columns`, and return the legend's handles."""
        rows = self.across.rows
        styles = style.line_styles(entry.learner.label for row in rows for entry in row.values())
        linestyle = "-" if self._differ_in_one_number() else ""
        handles = {}
        for row_index, row in enumerate(rows):
            positions = [position for position, column in enumerate(columns) if column in row]
            if not positions:
                continue
            estimates = [statistics.estimate(row[columns[position]].group.scores) for position in positions]
            first_entry = next(iter(row.values()))
            options: dict[str, Any] = styles[first_entry.learner.label]._asdict()
            if not first_entry.is_main:
                options |= {"markerfacecolor": "none", "alpha": 0.6}
            handles[_row_name(row).proper] = ax.errorbar(
                [position + style.dodge(row_index, len(rows), width=0.3) for position in positions],
                [estimate.mean for estimate in estimates],
                [estimate.sd or 0 for estimate in estimates],
                linestyle=linestyle,
                elinewidth=0.8,
                **options,
            )
        tick_labels = [style.escape(self.headings[column].proper.replace(", ", "\n")) for column in columns]
        ax.set_xticks(range(len(columns)), tick_labels)
        ax.set_xlim(-0.5, len(columns) - 0.5)
        metric = self.across.sweeps[columns[0]].metric
        ax.set_ylabel(f"test {metric.name}")
        ax.set_ylim(*metric.axis_limits())
        return handles

    def _differ_in_one_number(self) -> bool:
        """Return whether the sweeps lie on one numeric scale, so that lines between them have a meaning."""
        if len(self.differing) != 1:
            return False
        (values,) = self.differing.values()
        return all(type(value) in (int, float) for value in values)


def _row_name(row: Row) -> Name:
    entry = next(iter(row.values()))
    return learner_name(entry.learner) if entry.is_main else entry_name(entry)


def _headings(sweeps: Sequence[Results], differing: dict[str, list[Any]]) -> list[Name]:
    """Name each sweep by the first of these that is unique: a few differing settings, name, folder, or full path."""
    candidates = []
    if 0 < len(differing) <= _MAX_SETTINGS_IN_HEADING:
        candidates.append([_heading_from_settings(differing, index) for index in range(len(sweeps))])
    candidates.append([Name(results.spec.name) for results in sweeps])
    candidates.append([Name(results.folder.path.name) for results in sweeps])
    for headings in candidates:
        if len(set(headings)) == len(sweeps):
            return headings
    return [Name(str(results.folder.path)) for results in sweeps]


def _heading_from_settings(differing: dict[str, list[Any]], index: int) -> Name:
    """Return a heading such as "batch_size = 8, hidden = 4". A key keeps its owner only if it would be ambiguous."""
    name_counts = Counter(map(setting_name, differing))
    plain = []
    proper = []
    for key, values in differing.items():
        name = setting_name(key) if name_counts[setting_name(key)] == 1 else key
        plain.append(f"{name} = {values[index]}")
        if key == "benchmark":
            proper.append(str(values[index]))
        else:
            proper.append(f"{setting_symbol(name).proper.replace('_size', ' size')} = {values[index]}")
    return Name(", ".join(plain), ", ".join(proper))


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
