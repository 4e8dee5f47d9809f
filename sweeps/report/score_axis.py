"""The axis on which a figure shows scores."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from sweeps.report import style
from tacl.core import Metric, rounded

_TICK_DIGITS = 6


class ScoreAxis:
    """An axis that fits a set of scores. It is logarithmic for an error, and in percent for a rate.

    A score that would make the others unreadable, such as that of a blow-up, is left off the chart and gets a mark at
    the edge.

    Args:
        metric: The metric of the scores.
        scores: The scores that the axis is to show. NaN stands for one that was not finite.
        direction: Which axis of a panel it is.
    """

    def __init__(self, metric: Metric, scores: Iterable[float], direction: Literal["x", "y"] = "y") -> None:
        self.metric = metric
        self.direction = direction
        self.low, self.high = metric.axis_limits(list(scores))
        self._has_marks = False

    @property
    def note(self) -> str:
        """The sentence for a caption that explains the marks, or "" if none has been drawn."""
        return style.OFF_CHART_NOTE if self._has_marks else ""

    def apply(self, ax: Axes, label: str) -> None:
        """Give a panel this axis. Call it after plotting, so that nothing rescales it."""
        scale = "log" if self.metric.compares_by_ratio else "linear"
        if self.metric.unit:
            label += f" ({self.metric.unit})"
        name = self.direction
        ax.set(**{f"{name}scale": scale, f"{name}label": label})
        ax.set(**{f"{name}lim": (self.low, self.high)})
        self.set_ticks(ax.xaxis if name == "x" else ax.yaxis)

    def set_ticks(self, axis: Axis) -> None:
        """Label an axis with plain numbers, and enough of them."""
        scale = self.metric.display_scale
        axis.set_major_locator(self._locator())
        axis.set_major_formatter(FuncFormatter(lambda score, _: rounded(scale * score, _TICK_DIGITS)))
        axis.set_minor_locator(NullLocator())

    def mark_off_chart(self, ax: Axes, positions: ArrayLike, scores: ArrayLike, color: str) -> None:
        """Mark each score that lies beyond the limits, or that was not finite and so is beyond the worse one."""
        worst = -math.inf if self.metric.higher_is_better else math.inf
        scores = np.where(np.isnan(scores), worst, scores)
        self._has_marks |= style.mark_off_chart(ax, positions, scores, (self.low, self.high), color, self.direction)

    def _locator(self) -> Locator:
        ratio = self.high / self.low if self.metric.compares_by_ratio else 1
        if ratio < 6:
            return MaxNLocator(6, steps=[1, 2, 5, 10])
        if ratio < 100:
            return LogLocator(subs=(1, 2, 5))
        return LogLocator(subs=(1, 3)) if ratio < 2000 else LogLocator(numticks=8)
