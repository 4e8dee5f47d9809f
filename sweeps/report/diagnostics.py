"""The report's view inside the runs: a figure of the learners' diagnostics, and a table of where runs diverged."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import LineStyleType

from sweeps.report import style
from sweeps.report.line_styles import LineStyle, line_styles
from sweeps.report.names import learner_name
from sweeps.report.prose import join_sentences
from sweeps.report.report_table import Cell, ReportTable
from sweeps.report.style import ReportFigure
from sweeps.results import Results
from sweeps.results.comparison import Comparison
from sweeps.results.diagnostics import DiagnosticCurve, diagnostic_curves
from tacl.core import counted

_PANELS_PER_ROW = 3
_MAX_PANELS = 24
_LOG_AXIS_RATIO = 20  # Positive medians that span more than this get a logarithmic axis.
_MARKERS_PER_CURVE = 4
_DASHES: tuple[LineStyleType, ...] = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (1, 3)))
_MAX_DIVERGED_ROWS = 20

# What the built-in panels show.
_EXPLANATIONS = {
    "gradient_norm": "the norm of the gradient that the rule gets, before clipping",
    "clipped_share": "the share of the gradients that were clipped",
    "inner_loss": "the loss on the context batch before and after task inference",
    "code_distance": "how far inference moves the task code",
    "sigma_ratio": "BGD's σ / σ₀, which falls where a parameter is protected",
    "lr_ratio": "the share of the learning rate that the penalty leaves",
    "mask_std": "the SD of MetaCoG's masks",
    "boundary_share": "the share of the steps that C-MAML took for task boundaries",
}

_Line = tuple[LineStyle, str, DiagnosticCurve]  # with the part of its name that follows the panel's


def diagnostics_figure(comparison: Comparison) -> Iterator[ReportFigure]:
    """Yield a figure with a panel for each diagnostic, if there are any. Names such as "a/b" and "a/c" share one."""
    results = comparison.results
    styles = line_styles(results.spec.learners)
    panels: dict[str, list[_Line]] = defaultdict(list)
    handles = {}
    for entry in comparison.entries:
        line_style = styles[entry.learner.label]
        for name, curve in diagnostic_curves(entry.group).items() if entry.is_main else ():
            panel, _, part = name.partition("/")
            panels[panel].append((line_style, part, curve))
            title = entry.learner.proper_title + ("" if entry.group.scores else ": diverged")
            handles[title] = Line2D([], [], color=line_style.color, marker=line_style.marker)
    if not panels:
        return

    shown = list(panels)[:_MAX_PANELS]
    columns = min(len(shown), _PANELS_PER_ROW)
    figure, grid = style.subplots(math.ceil(len(shown) / columns), columns, width=3.3, height=2.3)
    axes = [ax for row in grid for ax in row]
    for ax, panel in zip(axes, shown, strict=False):
        _draw_panel(ax, panel, panels[panel])
        if results.spec.pretraining:
            ax.axvline(0, color=style.GREY, linewidth=0.8)
    for unused in axes[len(shown) :]:
        unused.set_axis_off()
    style.add_legend(figure, handles)
    caption = join_sentences(
        "The learners' diagnostics: the median and the quartiles over the test seeds that finished without diverging, "
        "or over all of them if none did.",
        "Steps up to 0 are pretraining." if results.spec.pretraining else "",
        *(f'"{panel}" is {_EXPLANATIONS[panel]}.' for panel in shown if panel in _EXPLANATIONS),
        f"curves.parquet has {len(panels) - len(shown)} more." if len(panels) > len(shown) else "",
    )
    yield ReportFigure("diagnostics", caption, figure)


def divergence_table(results: Results) -> ReportTable:
    """Tabulate where the current runs that diverged began to do so. The test runs come first."""
    rows: list[list[Cell]] = []
    for job, group in sorted(results.current().items(), key=lambda item: not item[0].is_test):
        if job.seed in group.results and (divergence := group.results[job.seed].divergence):
            name = learner_name(results.spec.learners[job.learner])
            run: list[Cell] = [name, job.stage, job.config, job.seed]
            rows.append([*run, divergence.kind, divergence.step, divergence.tensor, divergence.last_finite_loss])
    note = join_sentences(
        "In an overflow, the tensor became infinite or NaN. In a blow-up all stayed finite, but the error passed ten "
        'times that of a constant prediction. "Evaluation" means that only the held-out score showed it.',
        f"runs.parquet has all {counted(len(rows), 'run')}." if len(rows) > _MAX_DIVERGED_ROWS else "",
        "To stop there in the debugger: python -m sweeps rerun FOLDER LEARNER --config N --seed S --pdb",
    )
    header = ["learner", "stage", "config", "seed", "kind", "step", "tensor", "last finite loss"]
    return ReportTable("divergence", "Where runs began to diverge", note, header, rows[:_MAX_DIVERGED_ROWS])


def _draw_panel(ax: Axes, title: str, lines: list[_Line]) -> None:
    """Draw each learner in its colour, and each part of the panel's name with a dash of its own."""
    parts = sorted({part: None for _, part, _ in lines}, key=lambda part: part not in ("mean", "after"))
    dashes = dict(zip(parts, cycle(_DASHES)))
    for (color, marker), part, curve in lines:
        every = math.ceil(len(curve.steps) / _MARKERS_PER_CURVE)
        ax.plot(curve.steps, curve.medians, color=color, marker=marker, markevery=every, ls=dashes[part], linewidth=1)
        ax.fill_between(curve.steps, curve.lows, curve.highs, color=color, alpha=0.1, linewidth=0)
    medians = [median for *_, curve in lines for median in curve.medians]
    if min(medians) > 0 and max(medians) > _LOG_AXIS_RATIO * min(medians):
        ax.set_yscale("log")
        ax.tick_params(which="minor", labelleft=False)
    ax.set(title=style.shortened(title), xlabel="step")
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    if any(parts) and len(parts) <= len(_DASHES):
        keys = [Line2D([], [], color=style.GREY, linestyle=dashes[part], linewidth=1) for part in parts]
        ax.legend(keys, [part or title for part in parts], fontsize=7, frameon=True, edgecolor="none", loc="best")
