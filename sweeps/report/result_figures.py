"""The paper's Figures 2 to 6, and the online curve, from the fresh seeds."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from sweeps.report import style
from sweeps.report.comparison import Comparison, Entry
from sweeps.report.style import Picture
from tacl.experiment import RELEARNING_STEPS, Result

Curve = Callable[[Result], Sequence[float | None]]
_MATRICES_IN_A_ROW = 4
_HIGHEST = 4  # times the trivial error, so that one wild seed does not flatten every other curve


class ResultFigures:
    def __init__(self, comparison: Comparison) -> None:
        self.metric, self.trivial = comparison.metric, comparison.sweep.provenance.trivial_score
        self.adapted = comparison.adapted
        self.looks = style.looks(comparison.sweep.spec.learners)
        self.results = [result for entry in comparison.entries for result in entry.survivors]
        leading, others = ([entry for entry in comparison.entries if entry.leads == leads] for leads in (True, False))
        panels = (
            {"Tuned, or fixed if not searched": leading, "Their reference values": others} if others else {"": leading}
        )
        self.panels = {_with_divergence(title, entries): entries for title, entries in panels.items()}
        rule = "over the fresh seeds; a diverged seed counts at the trivial score."
        if not self.metric.higher_is_better:
            rule += f" The axis ends at {_HIGHEST} times that at most."
        # Single steps can be wild, and would carry a mean off the chart.
        self.spread, self.band = f"Mean ± SD {rule}", f"Median and quartiles {rule}"

    def __iter__(self) -> Iterator[Picture]:
        if not self.results:
            return
        example, adapted = self.results[0], self.adapted
        if example.task_scores("end"):
            cue = "given a context batch (Figures 2 and 4)" if adapted else "with no context"
            caption = f"Each task at the end of the stream, {cue}. {self.spread}"
            yield self._by_task("tasks_at_end", caption, {"at the end": lambda r: r.task_scores("end", adapted)})
        if any(result.task_scores("learned") for result in self.results):
            moments: dict[str, Curve] = {
                "just learned": lambda result: result.task_scores("learned", adapted),
                "at the end, with a context": lambda result: result.task_scores("end"),
                "at the end, with none": lambda result: result.task_scores("end", adapted=False),
            }
            caption = f"Each task right after it was learned, and at the end (Figure 6). {self.spread}"
            yield self._by_task("learned_and_end", caption, moments)
        if any(len(result.matrix) > 2 for result in self.results):
            yield self._matrices()
        if example.fits:
            yield self._fits()
        if example.replay:
            caption = (
                f"All tasks again, {RELEARNING_STEPS} batches each, scored before each batch (Figure 5). {self.band}"
            )
            yield self._over_time(
                "replay", caption, "iteration of the replay", range(len(example.replay)), lambda r: r.replay
            )
        caption = f"The stream itself: each batch is predicted, then learned. {self.band}"
        yield self._over_time("online", caption, "step", example.online_steps, lambda result: result.online)

    def _by_task(self, name: str, caption: str, moments: dict[str, Curve]) -> Picture:
        figure, axes = style.grid(
            len(moments), len(self.panels), height=2.9 if len(moments) == 1 else 2.2, sharex=True, sharey=True
        )
        handles = {}
        for row, (moment, curve) in zip(axes, moments.items(), strict=True):
            for ax, (title, entries) in zip(row, self.panels.items(), strict=True):
                for index, entry in enumerate(entries):
                    if not (seeds := self._seeds(entry, curve)).size:
                        continue
                    mean, sd = seeds.mean(0), seeds.std(0, ddof=1) if len(seeds) > 1 else None
                    x = np.arange(1, len(mean) + 1) + 0.5 * ((index + 0.5) / len(entries) - 0.5)
                    look: dict[str, Any] = self.looks[entry.learner.label]._asdict()
                    handles[entry.learner.proper_title] = ax.errorbar(
                        x, mean, sd, elinewidth=0.8, linewidth=0.8, **look
                    )
                self._label(ax, title if row is axes[0] else "", "task", f"test {self.metric.name}\n{moment}")
        style.legend(figure, handles)
        return Picture(name, caption, figure)

    def _over_time(self, name: str, caption: str, x_label: str, x: Sequence[int], curve: Curve) -> Picture:
        figure, (axes,) = style.grid(1, len(self.panels), sharey=True)
        handles = {}
        for ax, (title, entries) in zip(axes, self.panels.items(), strict=True):
            for entry in entries:
                low, median, high = np.quantile(self._seeds(entry, curve), [0.25, 0.5, 0.75], axis=0)
                color, marker = self.looks[entry.learner.label]
                (handles[entry.learner.proper_title],) = ax.plot(x, median, color=color, marker=marker, markevery=0.15)
                ax.fill_between(x, low, high, color=color, alpha=0.12, linewidth=0)
            self._label(ax, title, x_label, f"{'test' if name == 'replay' else 'online'} {self.metric.name}")
        style.legend(figure, handles)
        return Picture(name, caption, figure)

    def _matrices(self) -> Picture:
        entries = [entry for entries in self.panels.values() for entry in entries if entry.leads]
        means = {entry: seeds.mean(0)[1:] for entry in entries if len(seeds := entry.curves(lambda r: r.matrix))}
        columns = max(1, min(len(means), _MATRICES_IN_A_ROW))
        figure, rows = style.grid(max(1, math.ceil(len(means) / columns)), columns, width=2.2, height=2.2)
        axes, higher = [ax for row in rows for ax in row], self.metric.higher_is_better
        colours = ScalarMappable(Normalize(0, 1 if higher else 2 * self.trivial), "viridis" if higher else "viridis_r")
        for ax, (entry, mean) in zip(axes, means.items(), strict=False):
            edge = len(mean) + 0.5
            ax.imshow(colours.to_rgba(mean), extent=(0.5, edge, edge, 0.5), interpolation="nearest")
            ax.set(title=style.literal(entry.learner.proper_title), xlabel="task", ylabel="after task")
            ax.grid(False)
            for axis in (ax.xaxis, ax.yaxis):
                axis.set_major_locator(MaxNLocator(5, integer=True))
        for unused in axes[len(means) :]:
            unused.set_axis_off()
        figure.colorbar(colours, ax=axes, label=f"test {self.metric.name}", extend="neither" if higher else "max")
        cue = "a context batch" if self.adapted else "no context"
        return Picture(
            "matrix", f"Each task after each task, with {cue}. The mean of the seeds that did not diverge.", figure
        )

    def _fits(self) -> Picture:
        entries = next(iter(self.panels.values()))
        seeds = sorted({seed for entry in entries for seed in entry.group.results})
        runs = [(entry, result) for entry in entries if (result := entry.group.results.get(seeds[0])) and result.fits]
        fits = (runs[0][1] if runs else self.results[0]).fits
        figure, (axes,) = style.grid(1, len(fits), sharey=True)
        handles = {}
        for index, (ax, fit) in enumerate(zip(axes, fits, strict=True)):
            (handles["test data"],) = ax.plot(fit.x, fit.y, ".", color="#888888", markersize=7)
            for entry, result in runs:
                color, marker = self.looks[entry.learner.label]
                predicted = np.array(result.fits[index].predicted, dtype=float)
                (handles[entry.title.proper],) = ax.plot(fit.x, predicted, color=color, marker=marker, markevery=0.2)
            ax.set(title=f"task {fit.task + 1}", xlabel="x", ylabel="y")
        for entry in entries:
            if (result := entry.group.results.get(seeds[0])) and result.status == "diverged":
                (handles[f"{entry.title.proper}: diverged"],) = axes[0].plot([], [], linestyle="none")
        style.legend(figure, handles)
        caption = (
            f"Predictions at the end on an early task and on the last, for the first fresh seed, {seeds[0]} (Figure 3)."
        )
        return Picture("predictions", caption, figure)

    def _seeds(self, entry: Entry, curve: Curve) -> np.ndarray:
        length = len(curve((entry.survivors or self.results)[0]))
        rows = [curve(result) if result.status == "ok" else [None] * length for result in entry.group.results.values()]
        return np.asarray(np.nan_to_num(np.array(rows, dtype=float), nan=self.trivial))

    def _label(self, ax: Axes, title: str, x_label: str, y_label: str) -> None:
        ax.set(title=title, xlabel=x_label, ylabel=y_label)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        top = max(each.dataLim.ymax for each in ax.figure.axes)
        ax.set_ylim(0, 1.02 if self.metric.higher_is_better else min(1.05 * top, _HIGHEST * self.trivial) or 1)
        ax.label_outer()


def _with_divergence(title: str, entries: list[Entry]) -> str:
    """Diverged seeds are drawn flat at the trivial score, which would pass for a steady learner."""
    counts = [
        f"{e.learner.proper_title} {e.group.diverged}/{len(e.group.results)}" for e in entries if e.group.diverged
    ]
    diverged = textwrap.wrap(f"diverged: {', '.join(counts)}", 56) if counts else []
    return style.literal("\n".join([title, *diverged]).strip())
