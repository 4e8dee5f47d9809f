"""One look for all figures, and one colour and marker for each learner."""

from collections.abc import Iterable
from itertools import chain, count
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

SETTINGS: dict[Any, Any] = {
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
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 140,
}
# Okabe and Ito's palette for colour-blind readers, then three of Paul Tol's. The markers tell them apart in grey.
_PALETTE = "#0072B2 #009E73 #CC79A7 #D55E00 #E69F00 #000000 #56B4E9 #332288 #999933 #882255".split()  # noqa: SIM905
_MARKERS = "os^DvP<>p*h"
_USUAL = ["metabgd", "metacog", "metaella", "bgd", "adam", "bgd_multihead"]


class Picture(NamedTuple):
    name: str
    caption: str
    figure: Figure


class Look(NamedTuple):
    color: str
    marker: str


def looks(labels: Iterable[str]) -> dict[str, Look]:
    """The paper's learners look the same in every sweep."""
    labels = list(labels)
    spare, unused = range(len(_USUAL), len(_PALETTE)), (i for i, usual in enumerate(_USUAL) if usual not in labels)
    others = chain(spare, unused, count(len(_PALETTE)))
    indices = {label: _USUAL.index(label) if label in _USUAL else next(others) for label in labels}
    return {label: Look(_PALETTE[i % len(_PALETTE)], _MARKERS[i % len(_MARKERS)]) for label, i in indices.items()}


def literal(text: str) -> str:
    """Matplotlib would read $…$ as mathematics."""
    return text.replace("$", r"\$")


def grid(
    rows: int, columns: int, width: float = 4.4, height: float = 2.9, **sharing: Any
) -> tuple[Figure, list[list[Axes]]]:
    figure = Figure(figsize=(max(6.0, width * columns), height * rows + 0.4), layout="constrained")
    return figure, [list(row) for row in figure.subplots(rows, columns, squeeze=False, **sharing)]


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    columns = max(1, int(figure.get_figwidth() * 12 // (8 + max(map(len, handles), default=0))))
    figure.legend(
        list(handles.values()),
        list(map(literal, handles)),
        loc="outside lower center",
        ncols=min(columns, len(handles)),
    )
