"""The figure that compares several sweeps: each learner's score in each of them, with a panel for each metric."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sweeps.report import style
from sweeps.report.across import AcrossReport, row_name
from sweeps.report.line_styles import line_styles
from sweeps.report.prose import join_sentences
from sweeps.report.score_axis import ScoreAxis
from sweeps.report.style import ReportFigure
from sweeps.results.entry import Entry

# Sizes are in inches.
_WIDTH = 8.0
_AXIS_HEIGHT = 0.6
_MIN_SWEEP_HEIGHT = 0.2
_LEARNER_HEIGHT = 0.09


def across_figure(report: AcrossReport) -> Iterator[ReportFigure]:
    """Yield the figure. Each sweep has a line of its own, so that there is room for any number and for their names."""
    across = report.across
    panels = across.columns_by_metric()
    sweep_height = max(_MIN_SWEEP_HEIGHT, _LEARNER_HEIGHT * len(across.rows))
    heights = [_AXIS_HEIGHT + sweep_height * len(columns) for columns in panels]
    figure, grid = style.subplots(len(panels), 1, _WIDTH, sum(heights) / len(panels), height_ratios=heights)
    handles: dict[str, Any] = {}
    axes = [_draw_panel(report, ax, columns, handles) for (ax,), columns in zip(grid, panels, strict=True)]
    style.add_legend(figure, handles)
    means = " or ".join(dict.fromkeys(results.metric.mean_name for results in across.sweeps))
    caption = f"The {means} and its standard error over the test seeds of each sweep that finished without diverging."
    if any(column.units.are_searches for column in across.columns):
        caption += " Where a sweep has several searches, the standard error is that between them."
    yield ReportFigure("comparison", join_sentences(caption, max(axis.note for axis in axes)), figure)


def _draw_panel(report: AcrossReport, ax: Axes, columns: list[int], handles: dict[str, Any]) -> ScoreAxis:
    """Plot the sweeps with the indices `columns`, add the learners to the legend's handles, and return the axis."""
    rows = report.across.rows
    metric = report.across.sweeps[columns[0]].metric
    bars = [np.array([_error_bar(row.get(column)) for column in columns]) for row in rows]
    axis = ScoreAxis(metric, (score for row_bars in bars for score in row_bars.flat), "x")
    styles = line_styles(entry.learner.label for row in rows for entry in row.values())
    for index, (row, row_bars) in enumerate(zip(rows, bars, strict=True)):
        if row.keys().isdisjoint(columns):
            continue
        lows, means, highs = row_bars.T
        heights = np.arange(len(columns)) + style.dodge(index, len(rows), width=0.7)
        first_entry = next(iter(row.values()))
        color, marker = styles[first_entry.learner.label]
        (handles[row_name(row).proper],) = ax.plot(
            means,
            heights,
            color=color,
            marker=marker,
            markerfacecolor=color if first_entry.is_main else "white",
            linestyle="-" if report.differ_in_one_number else "",
            linewidth=0.8,
        )
        ax.hlines(heights, lows, highs, color=color, linewidth=0.8, alpha=0.6)
        has_score = ~np.isnan(means)
        axis.mark_off_chart(ax, heights[has_score], means[has_score], color)
    ax.set_yticks(range(len(columns)), [_label(report, column) for column in columns])
    ax.set_ylim(len(columns) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)
    for stripe in range(1, len(columns), 2):
        ax.axhspan(stripe - 0.5, stripe + 0.5, color="#f4f4f4", zorder=0)
    axis.apply(ax, f"test {metric.name}")
    ax.set_xlabel(f"{ax.get_xlabel()}, {metric.direction}")
    return axis


def _error_bar(entry: Entry | None) -> tuple[float, float, float]:
    """Return the low end of an entry's bar, its mean and the high end. With no finished seed, NaN draws nothing."""
    if entry is None or entry.group.average is None:
        return math.nan, math.nan, math.nan
    low, high = entry.error_bar(entry.group.scores)
    return low, entry.group.average, high


def _label(report: AcrossReport, column: int) -> str:
    """Return a sweep's name, and below it the diverged seeds, which the points leave out."""
    groups = {row_name(row).proper: row[column].group for row in report.across.rows if column in row}
    name = style.shortened(report.headings[column].proper)
    return style.escape("\n".join([name, *style.divergence_lines(groups)]))
