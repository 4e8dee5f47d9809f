"""The main table: each entry's test score, best first, with all that its rank and its bold follow from."""

from collections.abc import Iterator

from sweeps.report import cells
from sweeps.report.names import Name, describe_values, entry_name, learner_name, main_values
from sweeps.report.prose import benchmark_name, describe_score
from sweeps.report.protocol import describe_protocol, describe_searches
from sweeps.report.report_table import Cell, ReportTable
from sweeps.report.score_format import ScoreFormat
from sweeps.results import statistics
from sweeps.results.comparison import Comparison
from sweeps.results.entry import Entry

NOT_TUNED_NOTE = "* Not tuned."
STATE_ONLY_NOTE = (
    "State is the size of all that learning changes. Step times are left out, as the runs used different processors."
)
NO_CHANGE_NAME = "No change (row by row)"
NO_CHANGE_NOTE = (
    '"No change" predicts that each row has the target of the row before it. The learners get the targets only batch '
    "by batch."
)

# Cells by the headings of their columns.
_Row = dict[str, Cell]

_CONTEXT_HEADINGS = {"adapted": "With context", "unadapted": "No context"}
_OPTIONAL_HEADINGS = ("Buffer", "p", "Step", "State")  # Their columns are left out if they are empty.
_ARITHMETIC_HEADING = "Mean ± SD"
_GEOMETRIC_INTERVAL = ("geo. 95% low", "geo. 95% high")


def main_table(comparison: Comparison, with_details: bool = False) -> ReportTable:
    """Return the table in the layout of a paper, with proper names, and a mean and its spread in one cell.

    Args:
        comparison: The sweep's entries.
        with_details: Whether to add each row's rank and hyperparameters, for which a terminal and a paper have no room.
    """
    results, entries = comparison.results, comparison.by_rank
    score_format = ScoreFormat.of(comparison)
    rows = [_row(comparison, score_format, entry) for entry in entries]
    if with_details:
        rows = [{"Rank": comparison.rank(entry), **row} for row, entry in zip(rows, entries, strict=True)]
    if with_details and not comparison.units.are_searches:  # Each of several searches has values of its own.
        for row, entry in zip(rows, entries, strict=True):
            row["Hyperparameters"] = describe_values(main_values(entry))
    header = [
        heading
        for heading in (rows[0] if rows else [])
        if heading not in _OPTIONAL_HEADINGS or any(row[heading] is not None for row in rows)
    ]
    score_heading = _score_heading(comparison)
    if rows and (no_change := results.provenance.no_change_score) is not None:
        rows.append({"Method": NO_CHANGE_NAME, score_heading: score_format.cell(no_change)})

    return ReportTable(
        "results",
        f"Test {comparison.metric.name} on {benchmark_name(results.spec)} ({comparison.metric.direction})",
        " ".join(_notes(comparison, header)),
        header,
        [[row.get(heading) for heading in header] for row in rows],
        bold={(entries.index(entry), header.index(score_heading)) for entry in comparison.leaders()},
        csv_version=_csv_table(comparison),
    )


def is_unexpectedly_untuned(entry: Entry) -> bool:
    """Return whether an untuned entry appears where a reader expects a tuned one."""
    return entry.is_main and bool(entry.learner.space) and entry.kind != "tuned"


def _row(comparison: Comparison, score_format: ScoreFormat, entry: Entry) -> _Row:
    group = entry.group
    row: _Row = {"Method": _method(entry), "Buffer": entry.buffer_size}
    row[_score_heading(comparison)] = score_format.mean_and_spread(group.scores)
    if comparison.units.are_searches:
        row["95% interval"] = score_format.interval(entry.interval())
    if comparison.context_reveals_task:
        for score, heading in _CONTEXT_HEADINGS.items():
            row.setdefault(heading, score_format.mean_and_spread(entry.scores_at_end(adapted=score == "adapted")))
    row["n"] = len(group.scores)
    if any(other.group.diverged for other in comparison.entries):
        row["Div."] = group.diverged
    row["p"] = cells.p_value(comparison.p_against_best(entry))
    if comparison.metric.compares_by_ratio:
        row[_ARITHMETIC_HEADING] = score_format.arithmetic_mean_and_sd(group.scores)
    row["Step"] = None if comparison.ran_on_several_processors else cells.seconds(entry.seconds_per_step)
    row["State"] = cells.size(entry.state_bytes)
    return row


def _method(entry: Entry) -> Name:
    """Return an entry's proper name, with the marks that the caption explains."""
    name = entry_name(entry).proper
    if is_unexpectedly_untuned(entry):
        name += "*"
    return Name(name if entry.group.complete else f"{name} (unfinished)")


def _score_heading(comparison: Comparison) -> str:
    """Return the heading of the column that ranks the rows."""
    if comparison.context_reveals_task:
        return _CONTEXT_HEADINGS.get(comparison.results.spec.options.score, comparison.metric.heading)
    return comparison.metric.heading


def _notes(comparison: Comparison, header: list[str]) -> Iterator[str]:
    """Yield the sentences of the caption, which explain the protocol and each column."""
    results, metric = comparison.results, comparison.metric
    yield f'"{_score_heading(comparison)}" is measured {describe_score(results)}.'
    if comparison.context_reveals_task:
        for score, heading in _CONTEXT_HEADINGS.items():
            if score != results.spec.options.score:
                context = "with" if score == "adapted" else "without"
                yield f'"{heading}" is measured at the end {context} a context batch, and does not affect the ranks.'
    if comparison.context_reveals_task or (comparison.adapted and not results.is_in_row_order):
        yield cells.CONTEXT_NOTE
    yield describe_protocol(results)
    if comparison.units.are_searches:
        yield describe_searches(results)
    unit = f", in {metric.unit}," if metric.unit else ""
    if "Div." in header:
        yield f"Cells are the {cells.describe_cell(metric)}{unit} over {cells.FINISHED_SEEDS}."
        yield f"Div. counts the seeds that diverged: {cells.describe_divergence(metric)}."
    else:
        yield f"Cells are the {cells.describe_cell(metric)}{unit} over n test seeds, of which none diverged."
    if _ARITHMETIC_HEADING in header:
        yield f'The geometric SD is a factor, and "{_ARITHMETIC_HEADING}" is arithmetic.'
    if "Buffer" in header:
        yield "Buffer is the number of examples that a method may store."
    if "Step" in header:
        yield cells.COSTS_NOTE
    elif "State" in header and comparison.ran_on_several_processors:
        yield STATE_ONLY_NOTE
    yield from cells.ranking_notes([comparison])
    if results.provenance.no_change_score is not None:
        yield NO_CHANGE_NOTE
    yield from cells.reference_notes(comparison.entries)
    if any(map(is_unexpectedly_untuned, comparison.entries)):
        yield NOT_TUNED_NOTE


def _csv_table(comparison: Comparison) -> ReportTable:
    """Return the same results with one number in each cell, and the names that files use."""
    metric = comparison.metric
    header = ["learner", "values", metric.mean_heading, metric.spread_heading, *cells.COUNT_HEADINGS, "rank", "p"]
    if metric.compares_by_ratio:
        header += ["mean", "SD"]
    header += ["95% low", "95% high"]
    if comparison.units.are_searches:
        header += ["searches", *(_GEOMETRIC_INTERVAL if metric.compares_by_ratio else ())]
    if comparison.context_reveals_task:
        header += ["with context", "no context"]
    if comparison.results.provenance.no_change_score is not None:
        header.append("no change")
    header += cells.CSV_COST_HEADINGS
    rows = [_csv_row(comparison, entry) for entry in comparison.by_rank]
    return ReportTable("results", "", "", header, [[row.get(heading) for heading in header] for row in rows])


def _csv_row(comparison: Comparison, entry: Entry) -> _Row:
    """Return an entry's numbers. With no finished seed, it has no statistics."""
    metric, group = comparison.metric, entry.group
    row: _Row = {
        "learner": learner_name(entry.learner),
        "values": entry.kind if group.complete else f"{entry.kind} (unfinished)",
        "n": len(group.scores),
        "diverged": group.diverged,
        "rank": comparison.rank(entry),
        "p": comparison.p_against_best(entry),
        "no change": comparison.results.provenance.no_change_score,
        "seconds per step": entry.seconds_per_step,
        "bytes of state": entry.state_bytes,
    }
    if group.scores:
        estimate = statistics.estimate(group.scores)
        over_units = statistics.estimate(entry.units.values(dict(zip(group.ok_results, group.scores, strict=True))))
        row |= {"mean": estimate.mean, "SD": estimate.sd, "95% low": over_units.low, "95% high": over_units.high}
        row |= {"searches": over_units.n, **dict(zip(_GEOMETRIC_INTERVAL, entry.interval() or (), strict=False))}
        row[metric.mean_heading] = group.average
    if len(group.scores) > 1:
        row[metric.spread_heading] = metric.spread(group.scores)
    for heading, adapted in (("with context", True), ("no context", False)):
        row[heading] = entry.mean_at_end(adapted)
    return row
