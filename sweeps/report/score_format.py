"""Prints a sweep's scores in the same way in every table and sentence."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sweeps.report.report_table import Cell, Formatted, NumericText
from sweeps.results import statistics
from sweeps.results.comparison import Comparison
from tacl.core import Metric, rounded

_LIMIT_DIGITS = 3
_MAX_SPREAD = 1000  # One error of 0 makes a geometric SD huge.


@dataclass(frozen=True)
class ScoreFormat:
    """Formats scores as a paper does: with a fixed number of decimals, and a rate in percent.

    A number beyond the divergence limit says only that something blew up, so the limit is printed in its place.
    """

    metric: Metric
    decimals: int

    @classmethod
    def of(cls, comparison: Comparison) -> ScoreFormat:
        """Return the format that shows at least two significant digits of each entry's mean, and who is ahead."""
        # A score of 0 takes a geometric mean to 0, which has no significant digits.
        means = [entry.group.average for entry in comparison.entries if 0 not in entry.group.scores]
        needed = 1 - math.floor(math.log10(min((abs(mean) for mean in means if mean), default=1)))
        formats = [cls(comparison.metric, comparison.metric.display_decimals(needed + extra)) for extra in range(3)]
        best_two = sorted({entry.group.rank_key for entry in comparison.ranked})[:2]
        # The first format that prints the best two differently, or else the shortest.
        distinct = (each for each in formats if len({each.text(key.error) for key in best_two}) == len(best_two))
        return next(distinct, formats[0])

    def text(self, score: float) -> str:
        """Return a score, or a difference of scores, without its unit: "91.00", or "> 42" after a blow-up."""
        if self._has_blown_up(score):
            return f"> {self._limit}" if score > 0 else f"< -{self._limit}"
        return f"{self.metric.display_scale * score:z.{self.decimals}f}"

    def with_unit(self, score: float) -> str:
        """Return a score for a sentence, such as "91.00%"."""
        return self.text(score) + self.metric.unit

    def cell(self, score: float | None) -> Formatted | None:
        """Return a cell that shows `text`, and has the exact score for the CSV file."""
        return None if score is None else Formatted(score, self.text(score))

    def mean_and_spread(self, scores: Sequence[float]) -> NumericText | None:
        """Return the mean by which rows rank, as "91.00 ± 1.05" or "0.48 ×/÷ 1.90", or None if there are no scores."""
        if not scores:
            return None
        metric = self.metric
        text = self.text(metric.average(scores))
        if len(scores) > 1:
            text += f" {metric.spread_sign} {self._spread_text(metric.spread(scores))}"
        return NumericText(text)

    def arithmetic_mean_and_sd(self, scores: Sequence[float]) -> NumericText | None:
        """Return a cell such as "0.48 ± 0.34", or None if there are no scores."""
        if not scores:
            return None
        estimate = statistics.estimate(scores)
        return NumericText(" ± ".join(self.text(part) for part in (estimate.mean, estimate.sd) if part is not None))

    def interval(self, ends: tuple[float, float] | None) -> NumericText | None:
        """Return a cell such as "0.41 to 0.62"."""
        return None if ends is None else NumericText(" to ".join(map(self.text, ends)))

    def spread_cell(self, sd_of_costs: float) -> Formatted:
        """Return an SD of costs as the metric's spread, which for an error is a factor."""
        spread = abs(self.metric.score_from_cost(sd_of_costs))
        return Formatted(spread, self._spread_text(spread))

    def note(self, rows: Iterable[Sequence[Cell]]) -> str:
        """Return the sentence that explains a cell such as "> 42", or "" if the rows have none."""
        if any(isinstance(cell, Formatted) and self._has_blown_up(cell) for row in rows for cell in row):
            return f"A number beyond {self._limit}, the divergence limit, means that a run blew up at that point."
        return ""

    @property
    def _limit(self) -> str:
        return rounded(self.metric.divergence_limit, _LIMIT_DIGITS)

    def _has_blown_up(self, score: float) -> bool:
        return abs(score) > self.metric.divergence_limit

    def _spread_text(self, spread: float) -> str:
        if not self.metric.compares_by_ratio:
            return self.text(spread)
        return f"{spread:.2f}" if spread <= _MAX_SPREAD else f"> {_MAX_SPREAD}"
