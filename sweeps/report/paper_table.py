"""The main table as papers print it: a row for each learner, and mean ± SD in one cell."""

import math
from collections.abc import Sequence

from sweeps.report import statistics
from sweeps.report.comparison import Comparison, Entry, name_of
from sweeps.report.prose import benchmark_name, seeds_in_words
from sweeps.report.report_table import Cell, Numbers, ReportTable


def paper_table(comparison: Comparison) -> ReportTable:
    others = {entry.learner.label: entry for entry in comparison.entries if not entry.leads}
    grid = [[lead, *[others.get(lead.learner.label)] * bool(others)] for lead in comparison.entries if lead.leads]
    rows: list[list[Cell]] = [
        [name_of(row[0].learner), *(mean_and_sd(comparison, e) for e in row)] for row in grid if row[0]
    ]
    leaders = comparison.leaders()
    bold = {(r, c + 1) for r, row in enumerate(grid) for c, entry in enumerate(row) if entry in leaders}
    published = {entry.values for entry in others.values()} == {"Table 2"}
    header = ["Method", measure(comparison), *["With published values" if published else "Untuned"] * bool(others)]
    title = f"Test {comparison.metric.name} on {benchmark_name(comparison.sweep.spec)}, {comparison.score_in_words}"
    return ReportTable("results", title, footnote([comparison]), header, rows, bold)


def measure(comparison: Comparison) -> str:
    return "MSE" if comparison.metric.compares_by_ratio else "Accuracy (%)"


def decimals(comparison: Comparison) -> int:
    """Enough for two digits of the smallest mean."""
    smallest = min((entry.group.mean for entry in comparison.entries if entry.group.mean > 0), default=1)
    return 1 - math.floor(math.log10(smallest))


def mean_and_sd(comparison: Comparison, entry: Entry | None) -> Cell:
    if entry is None:
        return None
    scale, places = (1, max(2, decimals(comparison))) if comparison.metric.compares_by_ratio else (100, 2)
    mean, sd, n, _, _ = statistics.estimate([scale * score for score in entry.group.scores])
    spread = "" if sd is None else f" ± {sd:.{places}f}"
    marks = "†" if entry.group.diverged else ""
    if _lacks_its_tuning(entry):
        marks += "*"
    if not entry.group.complete:
        marks += f" (n = {n})"
    return Numbers(f"{mean:.{places}f}{spread}{marks}")


def _lacks_its_tuning(entry: Entry) -> bool:
    """Return whether the entry stands where a reader expects a tuned result, and is none."""
    return entry.leads and bool(entry.learner.space) and entry.values != "tuned"


def footnote(comparisons: Sequence[Comparison]) -> str:
    seeds = seeds_in_words({each.sweep.spec.options.final_seeds for each in comparisons})
    entries = [entry for each in comparisons for entry in each.entries]
    sentences = {
        f"Mean ± SD over {seeds}.": True,
        "Bold marks the best and those not significantly worse (paired t-tests, Holm-corrected, 5% level).": any(
            each.leaders() for each in comparisons
        ),
        "† Some runs diverged, and count at the trivial score.": any(entry.group.diverged for entry in entries),
        "* Not tuned.": any(map(_lacks_its_tuning, entries)),
        "The oracle is told the task.": any(entry.learner.traits.uses_task_id for entry in entries),
        "The bound gets the stream shuffled.": any(entry.learner.traits.shuffled for entry in entries),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
