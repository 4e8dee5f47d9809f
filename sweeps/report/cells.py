"""The cells that several tables share, and the sentences that explain them in a caption."""

import math
from collections.abc import Iterator, Sequence

from sweeps.report.names import Name
from sweeps.report.prose import join_with_and
from sweeps.report.report_table import Cell, Formatted, NumericText
from sweeps.results.comparison import Comparison
from sweeps.results.difference import Difference
from sweeps.results.entry import Entry
from sweeps.results.statistics import ALPHA
from tacl.core import Metric, rounded

COUNT_HEADINGS = ("n", "diverged")
DIVERGED_A_AND_B = (Name("diverged A", "div. A"), Name("diverged B", "div. B"))
CSV_COST_HEADINGS = ("seconds per step", "bytes of state")
COSTS_NOTE = "Step is the time to predict and learn a batch, and State is the size of all that learning changes."
FINISHED_SEEDS = "the n test seeds that finished without diverging"
CONTEXT_NOTE = "A context batch is one batch of a task's training examples, from which a learner can infer the task."
VERDICT_NOTE = (
    '"Can\'t tell" means not significantly different, or that the test and the means disagree. The one with the '
    "larger share of diverged seeds (div.) is never called better."
)

_SMALLEST_P = 0.001
_BYTES_PER_UNIT = {"GB": 10**9, "MB": 10**6, "kB": 10**3}


def counts(entry: Entry) -> list[Cell]:
    """Return the cells under `COUNT_HEADINGS`: how many of an entry's seeds finished, and how many diverged."""
    return [len(entry.group.scores), entry.group.diverged]


def describe_cell(metric: Metric) -> str:
    """Return what `mean_and_spread` prints, such as "mean ± SD"."""
    return f"{metric.mean_name} {metric.spread_sign} {metric.spread_name}"


def describe_divergence(metric: Metric) -> str:
    """Return what "diverged" means, as a clause about the seeds."""
    if math.isinf(metric.divergence_limit):
        return "their weights or outputs became infinite"
    return f"their weights became infinite, or their {metric.name} ended above {rounded(metric.divergence_limit, 3)}"


def effect(metric: Metric, value: float | None) -> Formatted | None:
    """Return the cell of an effect, or of an end of its interval: a ratio of errors, or a difference in points."""
    return None if value is None else Formatted(value, metric.format_effect(value))


def seconds(value: float | None) -> NumericText | None:
    """Return a time with two significant digits, in milliseconds if it is below a second."""
    if value is None:
        return None
    return NumericText(f"{rounded(1000 * value, 2)} ms" if value < 1 else f"{rounded(value, 2)} s")


def size(value: float | None) -> NumericText | None:
    """Return a size such as "1.2 MB", with two significant digits."""
    if value is None:
        return None
    value = float(f"{value:.2g}")
    unit, factor = next(((unit, factor) for unit, factor in _BYTES_PER_UNIT.items() if value >= factor), ("B", 1))
    return NumericText(f"{rounded(value / factor, 2)} {unit}")


def p_value(p: float | None) -> Formatted | None:
    """Return a p-value with three decimals. One that is significant is never rounded up to the level."""
    if p is None:
        return None
    if p < _SMALLEST_P:
        return Formatted(p, f"<{_SMALLEST_P}")
    shown = min(p, ALPHA - _SMALLEST_P) if p < ALPHA else p
    return Formatted(p, f"{shown:.3f}")


def describe_p(p: float) -> str:
    """Return "p = 0.031" or "p < 0.001"."""
    cell = p_value(p)
    assert cell is not None
    return f"p < {_SMALLEST_P}" if p < _SMALLEST_P else f"p = {cell.text}"


def verdict(difference: Difference) -> str:
    """Say what a comparison of A, its first entry, with B shows."""
    letters = {difference.first: "A", difference.second: "B"}
    if difference.better:
        return f"{letters[difference.better]} is better"
    if difference.less_stable:
        return f"{letters[difference.less_stable]} diverged more"
    if difference.p_value is not None:
        return "can't tell"
    untested = difference.second if difference.first.has_enough_for_a_test else difference.first
    return f"too few {untested.units.plural} to tell"


def reference_notes(entries: Sequence[Entry]) -> Iterator[str]:
    """Yield the sentences that say where the values of the untuned entries come from."""
    if any(entry.is_published and not entry.is_main for entry in entries):
        yield '"Published" marks the hyperparameters in Table 2 of He et al. (2019), with no tuning.'
    if main := [entry.learner.proper_title for entry in entries if entry.is_published and entry.is_main]:
        names = join_with_and(list(dict.fromkeys(main)))
        yield f"{names} ran with the hyperparameters in Table 2 of He et al. (2019)."
    if any(not entry.is_published and not entry.is_main for entry in entries):
        yield '"Reference" marks hyperparameters that were set by hand, with no tuning.'


def ranking_notes(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """Yield the sentences that say how the rows are ranked, which are bold, and which take no part."""
    entries = [entry for comparison in comparisons for entry in comparison.entries]
    has_diverged = any(entry.group.diverged for entry in entries)
    if has_diverged:
        means = " or ".join(dict.fromkeys(comparison.metric.mean_name for comparison in comparisons))
        yield f"Methods rank by their share of diverged seeds, and then by the {means}."
    if any(comparison.leaders() for comparison in comparisons):
        costs = " or ".join(dict.fromkeys(comparison.metric.cost_name for comparison in comparisons))
        others = "each method with the same share" if has_diverged else "each other method"
        seeds = ", on the seeds that both finished" if has_diverged else ""
        yield (
            f"Bold marks the best, and {others} unless it is worse at p < {ALPHA}. The p is that of a paired t-test of "
            f"{costs} against the best{seeds}, Holm-corrected."
        )
    untested = [comparison.units for comparison in comparisons if comparison.best and not comparison.leaders()]
    for fewest, units in dict.fromkeys((units.fewest_for_a_test, units.plural) for units in untested):
        too_few = f"too few {units} for significance tests, or for bold"
        yield f"With fewer than {fewest} finished {units} there are {too_few}."
    if any(not entry.group.complete for entry in entries):
        yield "An unfinished result has seeds that failed or are still to run, and is not ranked."
    if any(entry.learner.traits.uses_task_id for entry in entries):
        yield "The oracle is given the task id, and is not ranked."
    if any(entry.learner.traits.shuffled for entry in entries):
        yield "The bound is trained on the shuffled stream, and is not ranked."
