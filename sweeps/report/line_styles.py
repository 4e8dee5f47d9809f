"""Gives each learner a colour and a marker, which are the same in the report's figures and in MLflow's charts."""

from collections.abc import Iterable
from itertools import chain, count
from typing import NamedTuple

# Okabe and Ito's palette for colour-blind readers, then three of Paul Tol's. The markers help in greyscale print.
_PALETTE = "#0072B2 #009E73 #CC79A7 #D55E00 #E69F00 #000000 #56B4E9 #332288 #999933 #882255".split()  # noqa: SIM905
_MARKERS = "os^Dvhpd8H"
_PAPER_LEARNERS = ["metabgd", "metacog", "metaella", "bgd", "adam", "bgd_multihead"]


class LineStyle(NamedTuple):
    color: str
    marker: str


def line_styles(labels: Iterable[str]) -> dict[str, LineStyle]:
    """Assign a style to each learner. The learners of He et al. have the same style in every sweep."""
    labels = list(dict.fromkeys(labels))
    unreserved = range(len(_PAPER_LEARNERS), len(_PALETTE))
    reserved_but_unused = [index for index, label in enumerate(_PAPER_LEARNERS) if label not in labels]
    free_indices = chain(unreserved, reserved_but_unused, count(len(_PALETTE)))
    styles = {}
    for label in labels:
        index = _PAPER_LEARNERS.index(label) if label in _PAPER_LEARNERS else next(free_indices)
        styles[label] = LineStyle(_PALETTE[index % len(_PALETTE)], _MARKERS[index % len(_MARKERS)])
    return styles
