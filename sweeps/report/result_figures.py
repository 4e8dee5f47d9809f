"""Plots the details of the test results: the score of each task, the predictions, and the curves along the stream."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sweeps.report import style
from sweeps.report.line_styles import line_styles
from sweeps.report.names import entry_name
from sweeps.report.prose import describe_online_score, join_sentences
from sweeps.report.protocol import tuning_share
from sweeps.report.result_tables import context_phrase
from sweeps.report.score_axis import ScoreAxis
from sweeps.report.style import ReportFigure
from sweeps.results.comparison import Comparison
from sweeps.results.entry import Curve, Entry
from tacl.experiment import RELEARNING_STEPS

_MATRICES_PER_ROW = 4
_MARKERS_PER_CURVE = 7
_PREDICTION_MARGIN = 0.25  # The room for predictions beyond the targets, as a share of the targets' range.


class ResultFigures:
    """The figures of a sweep's test results. Iterating draws those for which the runs have data.

    If any learner has both a winner and reference values, each figure of curves has a second panel for the references.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.metric = comparison.metric
        self.styles = line_styles(comparison.results.spec.learners)
        self.ok_runs = comparison.ok_runs
        self.main_entries = [entry for entry in comparison.entries if entry.is_main]
        references = [entry for entry in comparison.entries if not entry.is_main]
        if references:
            origin = "Published" if all(entry.is_published for entry in references) else "Reference"
            panels = {"Tuned, or fixed if not searched": self.main_entries, f"{origin} values, untuned": references}
        else:
            panels = {"": self.main_entries}
        self.panels = {_panel_title(title, entries): entries for title, entries in panels.items()}

    def __iter__(self) -> Iterator[ReportFigure]:
        if not self.ok_runs:
            return
        example = self.ok_runs[0]
        if example.task_scores("end"):
            yield self._tasks_at_end()
        if any(result.task_scores("learned") for result in self.ok_runs):
            yield self._learned_and_end()
        if any(len(result.matrix) > 2 for result in self.ok_runs):  # It has two rows for a single task.
            yield self._matrices()
        if example.fits:
            yield self._predictions()
        if example.replay:
            yield self._relearning(steps=range(len(example.replay)))
        yield self._online(example.online_steps)

    def _tasks_at_end(self) -> ReportFigure:
        adapted = self.comparison.adapted
        caption = f"Each task at the end of the stream, {context_phrase(self.comparison)}."
        return self._by_task("tasks_at_end", caption, {"at the end": lambda result: result.task_scores("end", adapted)})

    def _learned_and_end(self) -> ReportFigure:
        adapted = self.comparison.adapted
        learned = "just learned, with context" if adapted else "just learned, no context"
        curves: dict[str, Curve] = {
            learned: lambda result: result.task_scores("learned", adapted),
            "at the end, with context": lambda result: result.task_scores("end"),
            "at the end, no context": lambda result: result.task_scores("end", adapted=False),
        }
        caption = (
            f"Each task right after it was learned, {context_phrase(self.comparison)}, and at the end, with and "
            "without one."
        )
        return self._by_task("learned_and_end", caption, curves)

    def _relearning(self, steps: Sequence[int]) -> ReportFigure:
        caption = (
            f"Relearning: after the stream, each task is shown again for {RELEARNING_STEPS} batches, and is scored "
            "before each of them."
        )
        return self._over_time("replay", caption, "relearning step", "test", steps, lambda result: result.replay)

    def _online(self, steps: Sequence[int]) -> ReportFigure:
        caption = f"The score along the stream: {describe_online_score(self.comparison.results)}."
        results = self.comparison.results
        share = tuning_share(results.spec) if results.is_in_row_order else None
        if share:
            caption += " Only the steps to the right of the dashed line count towards the score."
        online = self._over_time("online", caption, "step", "online", steps, lambda result: result.online)
        if share:
            for ax in online.figure.axes:
                ax.axvline(share * steps[-1], color=style.GREY, linestyle="--", linewidth=0.8)
        return online

    def _by_task(self, name: str, caption: str, curves: dict[str, Curve]) -> ReportFigure:
        """Plot the mean of each task's score with its standard error, in a row of panels for each of `curves`."""
        bars = {
            (entry, curve_name): self._means_and_errors(entry, scores)
            for curve_name, curve in curves.items()
            for entry in self.comparison.entries
            if (scores := entry.curves(curve)).size
        }
        axis = ScoreAxis(self.metric, (mean for _, means, _ in bars.values() for mean in means))
        height = 2.9 if len(curves) == 1 else 2.2
        figure, axes = style.subplots(len(curves), len(self.panels), height=height, sharex=True, sharey=True)
        handles = {}
        for row, curve_name in zip(axes, curves, strict=True):
            for ax, (title, entries) in zip(row, self.panels.items(), strict=True):
                for index, entry in enumerate(entries):
                    if (entry, curve_name) not in bars:
                        continue
                    lows, means, highs = bars[entry, curve_name]
                    x = np.arange(1, len(means) + 1) + style.dodge(index, len(entries), width=0.3)
                    color, marker = self.styles[entry.learner.label]
                    (handles[entry.learner.proper_title],) = ax.plot(x, means, color=color, marker=marker)
                    ax.vlines(x, lows, highs, color=color, linewidth=0.8, alpha=0.6)
                    axis.mark_off_chart(ax, x, means, color)
                axis.apply(ax, f"test {self.metric.name}")
                ax.set_ylabel(f"{ax.get_ylabel()}\n{curve_name}")
                _label(ax, title if row is axes[0] else "", "task")
        style.add_legend(figure, handles)
        error = "standard error between the searches," if self.comparison.units.are_searches else "standard error"
        return _captioned(name, caption, f"The {self.metric.mean_name} and its {error}", axis, figure)

    def _means_and_errors(self, entry: Entry, scores: np.ndarray) -> np.ndarray:
        """Return the low ends, the means and the high ends of the error bars, from `[seeds, tasks]` scores."""
        bars = np.full((3, scores.shape[1]), np.nan)
        for task, column in enumerate(scores.T.tolist()):
            if all(map(math.isfinite, column)):
                low, high = entry.error_bar(column)
                bars[:, task] = low, self.metric.average(column), high
        return bars

    def _over_time(
        self, name: str, caption: str, x_label: str, score_kind: str, steps: Sequence[int], curve: Curve
    ) -> ReportFigure:
        """Plot the median and the quartiles of a curve."""
        quartiles = {entry: entry.quartiles(curve) for entry in self.comparison.entries if entry.curves(curve).size}
        axis = ScoreAxis(self.metric, (score for _, medians, _ in quartiles.values() for score in medians))
        figure, (axes,) = style.subplots(1, len(self.panels), width=9 / len(self.panels), sharey=True)
        every = math.ceil(len(steps) / _MARKERS_PER_CURVE)
        handles = {}
        for ax, (title, entries) in zip(axes, self.panels.items(), strict=True):
            for entry in filter(quartiles.__contains__, entries):
                lows, medians, highs = quartiles[entry]
                color, marker = self.styles[entry.learner.label]
                (line,) = ax.plot(steps, medians, color=color, marker=marker, markevery=every, linewidth=1)
                ax.fill_between(steps, lows, highs, color=color, alpha=0.1, linewidth=0)
                axis.mark_off_chart(ax, steps, medians, color)
                handles[entry.learner.proper_title] = line
            axis.apply(ax, f"{score_kind} {self.metric.name}")
            _label(ax, title, x_label)
        style.add_legend(figure, handles)
        return _captioned(name, caption, "The median and the quartiles", axis, figure)

    def _matrices(self) -> ReportFigure:
        """Plot a heat map for each learner, of the score on each task after each task."""
        matrices = {}
        for entry in self.main_entries:
            if (matrix := entry.mean_matrix()) is not None:
                matrices[entry] = matrix[1:]  # Row 0 is from before the stream.
        columns = max(1, min(len(matrices), _MATRICES_PER_ROW))
        rows = max(1, math.ceil(len(matrices) / columns))
        figure, grid = style.subplots(rows, columns, width=2.2, height=2.2)
        axes = [ax for row in grid for ax in row]
        color_map = "viridis" if self.metric.higher_is_better else "viridis_r"  # Brighter is better.
        axis = ScoreAxis(self.metric, (score for matrix in matrices.values() for score in matrix.flat))
        norm = LogNorm if self.metric.compares_by_ratio else Normalize
        colors = ScalarMappable(norm(axis.low, axis.high), color_map)
        for ax, (entry, matrix) in zip(axes, matrices.items(), strict=False):
            edge = len(matrix) + 0.5
            ax.imshow(
                colors.to_rgba(matrix.clip(axis.low, axis.high)), extent=(0.5, edge, edge, 0.5), interpolation="nearest"
            )
            ax.set(title=_matrix_title(entry), xlabel="task", ylabel="after task")
            ax.grid(False)
            for task_axis in (ax.xaxis, ax.yaxis):
                task_axis.set_major_locator(MaxNLocator(5, integer=True))
        for unused in axes[len(matrices) :]:
            unused.set_axis_off()
        extend = "max" if any((matrix > axis.high).any() for matrix in matrices.values()) else "neither"
        color_bar = figure.colorbar(colors, ax=axes, label=self.metric.heading, extend=extend)
        axis.set_ticks(color_bar.ax.yaxis)
        caption = (
            f"The score on each task after each task, {context_phrase(self.comparison)}. "
            "Brighter is better. Arithmetic mean over the test seeds that finished without diverging."
        )
        return ReportFigure("matrix", caption, figure)

    def _predictions(self) -> ReportFigure:
        """Plot each learner's predictions on one seed over the test data, for one-dimensional regression."""
        seed = min(seed for entry in self.main_entries for seed in entry.group.results)
        runs = {entry: entry.group.results[seed] for entry in self.main_entries if seed in entry.group.results}
        fitted = {entry: result for entry, result in runs.items() if result.fits}
        example = next(iter(fitted.values()), self.ok_runs[0])
        figure, (axes,) = style.subplots(1, len(example.fits), sharey=True)
        targets = [y for fit in example.fits for y in fit.y]
        margin = _PREDICTION_MARGIN * (max(targets) - min(targets)) or 1
        bottom, top = min(targets) - margin, max(targets) + margin
        has_marks = False
        handles = {}
        for index, (ax, fit) in enumerate(zip(axes, example.fits, strict=True)):
            (points,) = ax.plot(fit.x, fit.y, ".", color="#888888", markersize=7)
            handles["test data"] = points
            for entry, result in fitted.items():
                color, marker = self.styles[entry.learner.label]
                predicted = np.array(result.fits[index].predicted, dtype=float)
                (line,) = ax.plot(fit.x, predicted, color=color, marker=marker, markevery=0.2)
                handles[entry_name(entry).proper] = line
                has_marks |= style.mark_off_chart(ax, fit.x, predicted, (bottom, top), color)
            ax.set(title=f"task {fit.task + 1}", xlabel="x", ylabel="y", ylim=(bottom, top))
        for entry, result in runs.items():
            if result.status == "diverged":
                (blank,) = axes[0].plot([], [], linestyle="none")
                handles[f"{entry_name(entry).proper}: diverged"] = blank
        style.add_legend(figure, handles)
        caption = (
            f"Predictions at the end of the stream, {context_phrase(self.comparison)}, on an early task and on the "
            f"last one, for the first test seed, {seed}."
        )
        return ReportFigure("predictions", f"{caption} {style.OFF_CHART_NOTE}" if has_marks else caption, figure)


def _label(ax: Axes, title: str, x_label: str) -> None:
    """Label a panel whose x axis counts tasks or steps."""
    ax.set(title=title, xlabel=x_label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.label_outer()


def _captioned(name: str, caption: str, statistic: str, axis: ScoreAxis, figure: Figure) -> ReportFigure:
    """Return a figure whose caption also says how the seeds are combined."""
    note = f"{statistic} over the test seeds that finished without diverging."
    return ReportFigure(name, join_sentences(caption, note, axis.note), figure)


def _matrix_title(entry: Entry) -> str:
    title, group = entry.learner.proper_title, entry.group
    if group.diverged:
        title += f"\n{group.diverged}/{len(group.results)} diverged"
    return style.escape(title)


def _panel_title(title: str, entries: list[Entry]) -> str:
    """Add the counts of diverged runs to a title, since the curves leave those runs out."""
    lines = [title, *style.divergence_lines({entry.learner.proper_title: entry.group for entry in entries})]
    return style.escape("\n".join(lines).strip())
