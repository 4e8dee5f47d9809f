"""The tables of a sweep with several searches: how far their results differ, and how far their chosen values do."""

from collections import Counter

from sweeps.report.names import Name, describe_value, learner_name, setting_symbol
from sweeps.report.report_table import Cell, Formatted, ReportTable
from sweeps.report.score_format import ScoreFormat
from sweeps.results import statistics
from sweeps.results.comparison import Comparison
from sweeps.results.entry import Entry
from sweeps.spec import Dimension, Range
from tacl.core import Values


def spread_table(comparison: Comparison) -> ReportTable:
    """Tabulate the best and the worst search of each learner, and how much of their spread is the search's luck."""
    metric, score_format = comparison.metric, ScoreFormat.of(comparison)
    rows: list[list[Cell]] = []
    for entry in _searched_repeatedly(comparison):
        means = sorted(entry.search_means, key=metric.cost)
        if len(means) < 2:
            continue
        row: list[Cell] = [learner_name(entry.learner), len(means), *map(score_format.cell, (means[0], means[-1]))]
        if spread := statistics.spread(entry.units.by_search(entry.ok_costs)):
            share = spread.share_of_search
            row += [*map(score_format.spread_cell, spread), Formatted(share, f"{share:.0%}")]
        else:  # With one test seed for each search, the two sources can't be told apart.
            row += [None] * 4
        rows.append(row)
    note = (
        f"A search's result is the {metric.mean_name} of its winner's finished test seeds. The {metric.spread_name} of "
        "those results has two sources: the test seeds, which differ between searches, and the luck of the search. An "
        f"analysis of variance of {metric.cost_name} separates them, and gives the search's share of the variance. "
        "With few searches that is a rough estimate, and 0 means that the test seeds can explain all of it."
    )
    header = ["learner", "searches", "best", "worst", metric.spread_heading, "of the seeds", "of the search"]
    title = f"{metric.heading} of the repeated searches"
    return ReportTable("searches", title, note, [*header, "search's share"], rows)


def chosen_values_table(comparison: Comparison) -> ReportTable:
    """Tabulate how far apart the values are that each learner's searches have chosen."""
    rows: list[list[Cell]] = []
    for entry in _searched_repeatedly(comparison):
        winners = [part.config.values for part in entry.parts]
        for key, dimension in entry.learner.space.items():
            rows.append([learner_name(entry.learner), setting_symbol(key), *_chosen(dimension, key, winners)])
    note = (
        '"Span" is the share of the searched range that lies between the lowest and the highest winner, on the '
        "range's own scale. A wide span means that the score hardly depends on that hyperparameter, that another one "
        "can make up for it, or that the searches are too short."
    )
    header = ["learner", "hyperparameter", "lowest", "highest", "span", "choices"]
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    return ReportTable("chosen_values", "The values that the searches chose", note, header, rows)


def _searched_repeatedly(comparison: Comparison) -> list[Entry]:
    return [entry for entry in comparison.by_rank if len(entry.parts) > 1]


def _chosen(dimension: Dimension, key: str, winners: list[Values]) -> list[Cell]:
    """Return the lowest and highest value of a range with their span, or how often each value of a choice has won."""
    values = [winner[key] for winner in winners]
    if isinstance(dimension, Range):
        span = dimension.position(max(values)) - dimension.position(min(values))
        return [min(values), max(values), Formatted(span, f"{span:.0%}"), None]
    counts = Counter(map(describe_value, values))
    return [None, None, None, Name(", ".join(f"{value} ({count}×)" for value, count in counts.most_common()))]
