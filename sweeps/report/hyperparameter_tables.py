"""The tables of the learners' hyperparameters: those that a search found, and those that were fixed."""

from collections.abc import Iterator
from dataclasses import replace

from sweeps.report.names import Name, describe_value, learner_name, setting_symbol, switched_on
from sweeps.report.report_table import Cell, NumericText, ReportTable
from sweeps.results import Results
from sweeps.spec import Dimension, LearnerSpec, Range

_HEADER = ["learner", "hyperparameter", "found", "published", "searched"]
_PUBLISHED = _HEADER.index("published")
_DIGITS = 6
_UNLIKE_REFERENCE = "fixed; the reference has"


def searched_values_table(results: Results) -> ReportTable:
    """Tabulate each winner's searched values, and the fixed values in which it differs from its reference."""
    rows = [row for learner in results.spec.learners.values() for row in _searched_rows(results, learner)]
    note = "The values of each learner's best config, and the ranges that they were searched in."
    if results.spec.options.searches > 1:
        note += " They are those of the first search."
    table = ReportTable("hyperparameters", "Tuned hyperparameters", note, _HEADER, rows, digits=_DIGITS)
    if any(row[_PUBLISHED] is not None for row in rows):
        source = "The published values are from Table 2 of He et al. (2019), and are for their streams and networks."
        return replace(table, note=f"{note} {source}")
    header = [heading for heading in _HEADER if heading != "published"]
    shown = [row[:_PUBLISHED] + row[_PUBLISHED + 1 :] for row in rows]
    return replace(table, header=header, rows=shown, csv_version=table)


def fixed_values_table(results: Results) -> ReportTable:
    """Tabulate the values that were not searched, with a row for each setting and a column for each learner."""
    learners = [learner for learner in results.spec.learners.values() if switched_on(results.fixed_values(learner))]
    values = [results.fixed_values(learner) for learner in learners]
    keys = dict.fromkeys(key for own in values for key in switched_on(own))
    rows = [[setting_symbol(key), *(_value_cell(own[key]) if key in own else None for own in values)] for key in keys]
    note = "A cell is empty if the learner lacks the setting or searched it. Settings that none uses are left out."
    header = ["hyperparameter", *map(learner_name, learners)]
    return ReportTable("fixed_values", "Fixed hyperparameters", note, header, rows, digits=_DIGITS)


def _searched_rows(results: Results, learner: LearnerSpec) -> Iterator[list[Cell]]:
    """Yield a learner's rows. It has none until its search has a winner."""
    spec = results.spec
    winner = results.final(learner) or results.best(results.searched(learner))
    if winner is None:
        return
    reference = spec.reference_values(learner) or {}
    published = spec.published_values_in_use(learner)

    origins: dict[str, Cell] = {key: _describe_dimension(dimension) for key, dimension in learner.space.items()}
    for key in spec.fixed_unlike_reference(learner):
        origins[key] = Name(
            f"{_UNLIKE_REFERENCE} {reference[key]}", f"{_UNLIKE_REFERENCE} {describe_value(reference[key])}"
        )
    for key, origin in origins.items():
        value = _value_cell(winner.config.values[key])
        yield [learner_name(learner), setting_symbol(key), value, published.get(key), origin]


def _describe_dimension(dimension: Dimension) -> Cell:
    if isinstance(dimension, Range):
        return NumericText(dimension)
    return Name(str(dimension), f"one of {', '.join(map(describe_value, dimension.choices))}")


def _value_cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return Name(str(value), describe_value(value))
