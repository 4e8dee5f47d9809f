"""The main table in the layout of a paper: a row for each learner, and mean ± SD in one cell."""

import math
from collections.abc import Sequence

from sweeps.report.names import learner_name
from sweeps.report.prose import benchmark_name, seed_counts
from sweeps.report.report_table import Cell, NumericText, ReportTable
from sweeps.results import statistics
from sweeps.results.comparison import Comparison, Entry
from tacl.experiment import SCORE_DESCRIPTIONS


def paper_table(comparison: Comparison) -> ReportTable:
    """Tabulate each learner's main entry, with its reference in a second column if any learner has both."""
    references = {entry.learner.label: entry for entry in comparison.entries if not entry.is_main}
    header = ["Method", comparison.metric.heading]
    if references:
        all_published = all(entry.is_published for entry in references.values())
        header.append("With published values" if all_published else "Untuned")

    rows: list[list[Cell]] = []
    grid = []
    for main in (entry for entry in comparison.entries if entry.is_main):
        entries: list[Entry | None] = [main]
        if references:
            entries.append(references.get(main.learner.label))
        grid.append(entries)
        rows.append([learner_name(main.learner), *(mean_and_sd(comparison, entry) for entry in entries)])

    benchmark = benchmark_name(comparison.results.spec)
    title = f"Test {comparison.metric.name} on {benchmark}, {SCORE_DESCRIPTIONS[comparison.score_name]}"
    return ReportTable("results", title, footnote([comparison]), header, rows, bold_cells(grid, comparison.leaders()))


def bold_cells(grid: Sequence[Sequence[Entry | None]], leaders: list[Entry]) -> set[tuple[int, int]]:
    """Return the positions of the leaders, in a table that has a column of names and then `grid`."""
    return {
        (row, column)
        for row, entries in enumerate(grid)
        for column, entry in enumerate(entries, start=1)
        if entry in leaders
    }


def decimals_needed(comparison: Comparison) -> int:
    """Return the number of decimals that shows two significant digits of the smallest positive mean score."""
    smallest = min((entry.group.mean for entry in comparison.entries if entry.group.mean > 0), default=1)
    return 1 - math.floor(math.log10(smallest))


def mean_and_sd(comparison: Comparison, entry: Entry | None) -> Cell:
    """Return a cell such as "91.00 ± 1.05", with the marks that `footnote` explains. No entry gives an empty cell."""
    if entry is None:
        return None
    metric = comparison.metric
    decimals = metric.display_decimals(decimals_needed(comparison))
    estimate = statistics.estimate([metric.display_scale * score for score in entry.group.scores])
    text = f"{estimate.mean:.{decimals}f}"
    if estimate.sd is not None:
        text += f" ± {estimate.sd:.{decimals}f}"
    if entry.group.diverged:
        text += "†"
    if _is_unexpectedly_untuned(entry):
        text += "*"
    if not entry.group.complete:
        text += f" (n = {estimate.n})"
    return NumericText(text)


def footnote(comparisons: Sequence[Comparison]) -> str:
    """Return the note under a table of `mean_and_sd` cells. It explains only the marks that occur."""
    seeds = seed_counts({comparison.results.spec.options.final_seeds for comparison in comparisons})
    entries = [entry for comparison in comparisons for entry in comparison.entries]
    sentences = [f"Mean ± SD over {seeds}."]
    if any(comparison.leaders() for comparison in comparisons):
        sentences.append(
            "Bold marks the best and those not significantly worse (paired t-tests, Holm-corrected, 5% level)."
        )
    if any(entry.group.diverged for entry in entries):
        sentences.append("† Some runs diverged, and count as the baseline score.")
    if any(_is_unexpectedly_untuned(entry) for entry in entries):
        sentences.append("* Not tuned.")
    if any(entry.learner.traits.uses_task_id for entry in entries):
        sentences.append("The oracle is given the task id.")
    if any(entry.learner.traits.shuffled for entry in entries):
        sentences.append("The bound is trained on the shuffled stream.")
    return " ".join(sentences)


def _is_unexpectedly_untuned(entry: Entry) -> bool:
    """Return whether an untuned entry appears where a reader expects a tuned one."""
    return entry.is_main and bool(entry.learner.space) and entry.kind != "tuned"
