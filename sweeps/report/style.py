"""The style that all figures share: Matplotlib settings, the layout, and the legend."""

import textwrap
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETDOWNBASE, CARETLEFTBASE, CARETRIGHTBASE, CARETUPBASE
from numpy.typing import ArrayLike

from sweeps.search.group import RunGroup

RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,  # Publishers reject Type 3 fonts.
    "savefig.dpi": 140,
}
GREY = "#555555"
OFF_CHART_NOTE = "An arrowhead at the edge marks a value that is off the chart."
# The markers that point beyond the low and the high end of an axis.
_OFF_CHART_MARKERS = {"x": (CARETLEFTBASE, CARETRIGHTBASE), "y": (CARETDOWNBASE, CARETUPBASE)}

# Sizes are in inches.
_MIN_WIDTH = 6.0
_LEGEND_HEIGHT = 0.4
_CHARACTERS_PER_INCH = 12
_LEGEND_HANDLE_CHARACTERS = 8
_TITLE_CHARACTERS = 56


class ReportFigure(NamedTuple):
    """A figure with its caption. `name` is the name of its files, without a suffix."""

    name: str
    caption: str
    figure: Figure


def escape(text: str) -> str:
    """Escape dollar signs, between which Matplotlib would read mathematics."""
    return text.replace("$", r"\$")


def shortened(label: str) -> str:
    """Return a label that is short enough to leave room for the panel beside it."""
    return label if len(label) <= _TITLE_CHARACTERS else f"{label[: _TITLE_CHARACTERS - 1]}…"


def divergence_lines(groups: Mapping[str, RunGroup]) -> list[str]:
    """Return the lines of a title such as "diverged: BGD 1/3", from groups by name, or [] if no seed diverged."""
    counts = [f"{name} {group.diverged}/{len(group.results)}" for name, group in groups.items() if group.diverged]
    return textwrap.wrap(f"diverged: {'; '.join(counts)}", _TITLE_CHARACTERS) if counts else []


def dodge(index: int, series: int, width: float) -> float:
    """Return the x offset of one of several series, which spreads them over `width` so that error bars stay apart."""
    return width * ((index + 0.5) / series - 0.5)


def mark_off_chart(
    ax: Axes,
    positions: ArrayLike,
    values: ArrayLike,
    limits: tuple[float, float],
    color: str,
    direction: Literal["x", "y"] = "y",
) -> bool:
    """Draw an arrowhead at the edge of a panel for each value beyond its limits, and return whether there is any.

    Args:
        ax: The panel.
        positions: Where each value lies along the other axis.
        values: The values.
        limits: The ends of their axis.
        color: The colour of the marks.
        direction: Which axis shows the values.
    """
    values = np.asarray(values)
    sides = (values < limits[0], values > limits[1])
    for is_beyond, edge, marker in zip(sides, limits, _OFF_CHART_MARKERS[direction], strict=True):
        if is_beyond.any():
            along = np.asarray(positions)[is_beyond]
            at_edge = np.full(len(along), edge)
            x, y = (at_edge, along) if direction == "x" else (along, at_edge)
            ax.plot(x, y, linestyle="", marker=marker, markersize=6, color=color, clip_on=False)
    return bool(np.any(sides))


def subplots(
    rows: int, columns: int, width: float = 4.4, height: float = 2.9, **options: Any
) -> tuple[Figure, list[list[Axes]]]:
    """Return a figure and its axes, row by row.

    Args:
        rows: The number of rows of panels.
        columns: The number of columns of panels.
        width: The width of one panel, in inches.
        height: The height of one panel, in inches.
        **options: Passed to Matplotlib's `subplots`, such as `sharey`.
    """
    size = (max(_MIN_WIDTH, width * columns), height * rows + _LEGEND_HEIGHT)
    figure = Figure(figsize=size, layout="constrained")
    return figure, [list(row) for row in figure.subplots(rows, columns, squeeze=False, **options)]


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    """Add a legend below the panels, in as many columns as fit. `handles` maps each label to its artist."""
    if not handles:
        return
    column_width = _LEGEND_HANDLE_CHARACTERS + max(map(len, handles))
    columns = max(1, int(figure.get_figwidth() * _CHARACTERS_PER_INCH // column_width))
    labels = [escape(label) for label in handles]
    figure.legend(list(handles.values()), labels, loc="outside lower center", ncols=min(columns, len(handles)))
