"""The report's first figure: each row of the main table with its test seeds, its mean and the mean's interval."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from sweeps.report import style
from sweeps.report.line_styles import LineStyle, line_styles
from sweeps.report.names import entry_name
from sweeps.report.prose import join_sentences
from sweeps.report.score_axis import ScoreAxis
from sweeps.report.style import ReportFigure
from sweeps.results.comparison import Comparison
from sweeps.results.entry import Entry

_WIDTH = 8.0  # in inches
_ROW_HEIGHT = 0.24
_AXIS_HEIGHT = 0.4
_SEED_SPREAD = 0.5  # The share of a row's height over which its seeds are spread, so that equal scores stay apart.


def scores_figure(comparison: Comparison) -> Iterator[ReportFigure]:
    """Yield the figure, if any test seed has finished."""
    if not comparison.ok_runs:
        return
    results, metric, entries = comparison.results, comparison.metric, comparison.by_rank
    baselines = {metric.baseline_name.removeprefix("a "): metric.baseline}
    if results.provenance.no_change_score is not None:
        baselines["no change"] = results.provenance.no_change_score
    scores = [score for entry in entries for score in entry.group.scores]
    for entry in entries:
        if entry.has_enough_for_a_test:  # With fewer, an interval is so wide that it would squeeze the seeds.
            scores += entry.interval() or []
    axis = ScoreAxis(metric, [*scores, *baselines.values()], "x")

    figure, ((ax,),) = style.subplots(1, 1, width=_WIDTH, height=_AXIS_HEIGHT + _ROW_HEIGHT * len(entries))
    styles = line_styles(results.spec.learners)
    for row, entry in enumerate(entries):
        _draw_row(ax, axis, row, entry, styles[entry.learner.label])
    for name, score in baselines.items():
        ax.axvline(score, color=style.GREY, linestyle="--", linewidth=0.8)
        ax.annotate(name, (score, 1.01), xycoords=("data", "axes fraction"), ha="center", va="bottom", color=style.GREY)
        axis.mark_off_chart(ax, [-0.5], [score], style.GREY)
    ax.set_yticks(range(len(entries)), [_label(entry) for entry in entries])
    ax.set_ylim(len(entries) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)
    axis.apply(ax, f"test {metric.name}")
    ax.set_xlabel(f"{ax.get_xlabel()}, {metric.direction}")

    caption = (
        f"Each small dot is a test seed that finished without diverging. The large marker is their {metric.mean_name}, "
    )
    if comparison.units.are_searches:
        caption += "each tick that of one search's seeds, and the bar the 95% t interval over the searches. "
    else:
        caption += "and the bar is its 95% t interval. "
    caption += "The tests compare in pairs, so rows can differ significantly though their bars overlap."
    yield ReportFigure("scores", join_sentences(caption, axis.note), figure)


def _draw_row(ax: Axes, axis: ScoreAxis, row: int, entry: Entry, line_style: LineStyle) -> None:
    scores, (color, marker) = entry.group.scores, line_style
    if entry.group.average is None:
        return
    heights = row + np.array([style.dodge(index, len(scores), _SEED_SPREAD) for index in range(len(scores))])
    ax.plot(scores, heights, "o", color=color, alpha=0.4, markersize=3.5, markeredgewidth=0)
    axis.mark_off_chart(ax, heights, scores, color)
    if entry.units.are_searches:
        means = entry.search_means
        ax.plot(means, [row] * len(means), "|", color="black", markersize=9, markeredgewidth=0.8, zorder=3)
    if interval := entry.interval():
        ax.plot(interval, [row, row], color=color, linewidth=2, solid_capstyle="butt")
        axis.mark_off_chart(ax, [row, row], interval, color)
    face_color = color if entry.is_main else "white"
    ax.plot(entry.group.average, row, marker=marker, color=color, markerfacecolor=face_color, markersize=7)


def _label(entry: Entry) -> str:
    label, group = entry_name(entry).proper, entry.group
    if group.diverged:
        label += f", {group.diverged} of {len(group.results)} diverged"
    return style.escape(style.shortened(label))
