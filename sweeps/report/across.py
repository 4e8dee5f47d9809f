"""The tables that compare several sweeps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sweeps.report import cells
from sweeps.report.main_table import NO_CHANGE_NAME, NO_CHANGE_NOTE, NOT_TUNED_NOTE, is_unexpectedly_untuned
from sweeps.report.names import Name, entry_name, learner_name, setting_symbol
from sweeps.report.prose import benchmark_name, describe_score, finished_and_diverged, join_with_and
from sweeps.report.protocol import describe_protocol, describe_searches, describe_what_is_left_out, tuning_name
from sweeps.report.report_table import Cell, Formatted, NumericText, ReportTable
from sweeps.report.score_format import ScoreFormat
from sweeps.results import Results
from sweeps.results.across import AcrossSweeps, Row
from sweeps.results.comparison import Comparison
from sweeps.results.contrast import differing_settings, setting_name
from sweeps.results.entry import Entry
from tacl.core import counted, listed

_MAX_SETTINGS_IN_HEADING = 3
_MAX_PROTOCOLS_DESCRIBED = 3
_MAX_COLUMNS = 6  # More sweeps than this don't fit side by side, so they become the rows.


class AcrossReport:
    """Presents several sweeps side by side.

    Attributes:
        across: The sweeps and their numbers.
        differing: The settings in which the sweeps differ, each with its value in every sweep.
        headings: The name of each sweep's column.
    """

    def __init__(self, across: AcrossSweeps) -> None:
        self.across = across
        self._benchmarks = [benchmark_name(results.spec) for results in across.sweeps]
        self.differing = differing_settings(across.sweeps, self._benchmarks, list(map(tuning_name, across.sweeps)))
        self.headings = _headings(across.sweeps, self.differing)
        # The most test seeds that any sweep has. A cell states its own n only if it has fewer.
        self._usual_seeds = max(len(results.spec.seeds.all_for_tests) for results in across.sweeps)

    @property
    def differ_in_one_number(self) -> bool:
        """Whether the sweeps lie on one numeric scale, so that lines between them have a meaning."""
        if len(self.differing) != 1:
            return False
        (values,) = self.differing.values()
        return all(type(value) in (int, float) for value in values)

    @property
    def differ_in_tuning(self) -> bool:
        """Whether the sweeps were tuned on different streams."""
        return any(key.startswith("tune_on") for key in self.differing)

    def answer(self) -> list[str]:
        """Return a sentence on who ranks first in how many sweeps, and one on the best score of each metric."""
        columns = self.across.columns
        firsts = Counter(entry_name(column.best).proper for column in columns if column.best)
        if not firsts:
            return []
        counts = [f"{name} in {count}" for name, count in firsts.most_common()]
        sentences = [f"Of the {counted(len(columns), 'sweep')}, the first rank goes to {join_with_and(counts)}."]
        for indices in self.across.columns_by_metric():
            bests = {index: best for index in indices if (best := columns[index].best)}
            if len(bests) > 1 and len({self._benchmarks[index] for index in bests}) == 1:
                index = min(bests, key=lambda index: bests[index].group.rank_key)
                score, metric = bests[index].group.average, columns[index].metric
                assert score is not None
                sentences.append(
                    f"The best test {metric.name} is {ScoreFormat.of(columns[index]).with_unit(score)} "
                    f"({metric.direction}), of {entry_name(bests[index]).proper} in the sweep "
                    f'"{self.headings[index].proper}".'
                )
        if self.differ_in_tuning:
            sentences += self._changes_of_ranking()
        return sentences

    def _changes_of_ranking(self) -> list[str]:
        """Say which learners change places between the first sweep and each other one, and how surely."""
        if len(self.across.rows) < 2:
            return []
        sentences = []
        names = [f'"{heading.proper}"' for heading in self.headings]
        for swap in self.across.swaps():
            ahead, behind = row_name(swap.ahead).proper, row_name(swap.behind).proper
            where = ["neither", join_with_and([names[index] for index in swap.significant_in]), "both"]
            sentences.append(
                f"{ahead} ranks above {behind} with {names[0]}, but below it with {names[swap.sweep]} (significant "
                f"with {where[len(swap.significant_in)]})."
            )
        return ["The ranking changes.", *sentences] if sentences else ["No two learners change places."]

    def ranks_table(self) -> ReportTable:
        """Tabulate each learner's rank among the learners of each sweep, if the sweeps differ in what they tune on."""
        rows: list[list[Cell]] = []
        for row in self.across.rows if self.differ_in_tuning else ():
            ranks = [self.across.rank_among_learners(row, index) for index in range(len(self.headings))]
            if any(ranks):
                rows.append([row_name(row), *ranks])
        note = "Ranks are by the share of diverged seeds, then by the main table's mean, without reference configs."
        return ReportTable("ranks", "The ranking under each protocol", note, ["Method", *self.headings], rows)

    def main_table(self) -> ReportTable:
        """Tabulate each learner's mean and its spread in each sweep. Bold marks the leaders within a sweep."""
        columns = self.across.columns
        rows: list[list[Cell]] = []
        bold = set()
        for row_index, row in enumerate(self.across.rows):
            rows.append([row_name(row), *(self._cell(column, row.get(index)) for index, column in enumerate(columns))])
            bold |= {(row_index, index + 1) for index, entry in row.items() if entry in columns[index].leaders()}

        no_change = [ScoreFormat.of(column).cell(column.results.provenance.no_change_score) for column in columns]
        if any(score is not None for score in no_change):
            rows.append([NO_CHANGE_NAME, *(None if score is None else NumericText(score.text) for score in no_change)])

        metrics = _unique(column.metric.heading for column in columns)
        headings = self.headings
        if len(metrics) > 1:
            headings = [
                Name(f"{heading}, {column.metric.heading}", f"{heading.proper}, {column.metric.heading}")
                for heading, column in zip(headings, columns, strict=True)
            ]
        title = f"{join_with_and(metrics)} on {join_with_and(_unique(self._benchmarks))}"
        scores = _unique(map(describe_score, self.across.sweeps))
        if len(scores) == 1:
            title += f", {scores[0]}"
        table = ReportTable("comparison", title, self._main_note(), ["Method", *headings], rows, bold)
        return table if len(columns) <= _MAX_COLUMNS else _transposed(table)

    def costs_table(self) -> ReportTable:
        """Tabulate each learner's time for a step and the size of its state, in each sweep that has measured them."""
        rows: list[list[Cell]] = []
        csv_rows: list[list[Cell]] = []
        for row in self.across.rows:
            for index, entry in row.items():
                if entry.seconds_per_step is not None:
                    names = [row_name(row), self.headings[index]]
                    rows.append([*names, cells.seconds(entry.seconds_per_step), cells.size(entry.state_bytes)])
                    csv_rows.append([*names, entry.seconds_per_step, entry.state_bytes])
        csv_table = ReportTable("costs", "", "", ["learner", "sweep", *cells.CSV_COST_HEADINGS], csv_rows)
        note = f"{cells.COSTS_NOTE} Times can be compared only between sweeps that ran on the same kind of machine."
        header = ["Method", "Sweep", "Step", "State"]
        return ReportTable("costs", "What each learner costs", note, header, rows, csv_version=csv_table)

    def sweeps_table(self) -> ReportTable:
        """Tabulate the folder and the id of each sweep. `python -m sweeps ui` finds the sweeps in MLflow by the ids."""
        rows = [
            [heading, results.folder.path.name, results.provenance.sweep_id]
            for heading, results in zip(self.headings, self.across.sweeps, strict=True)
        ]
        return ReportTable("sweeps", "The sweeps", "", ["sweep", "folder", "sweep_id"], rows)

    def differences_table(self) -> ReportTable:
        """Tabulate each learner's comparisons between pairs of sweeps, with their p-values."""
        rows: list[list[Cell]] = []
        for (row, first, second), difference in self.across.differences():
            effect = _effect_cell(self.across.sweeps[first], difference.effect.value)
            counts = [*difference.seed_counts, row[first].group.diverged, row[second].group.diverged]
            test = ["paired" if difference.is_paired else "unpaired", cells.p_value(difference.p_value)]
            sweeps = [self.headings[first], self.headings[second]]
            rows.append([row_name(row), *sweeps, effect, *counts, *test, cells.verdict(difference)])
        metrics = [results.metric for results in self.across.sweeps]
        effects = _unique(f"{metric.effect_name} {metric.mean_name} {metric.name}" for metric in metrics)
        note = (
            f"A is compared with B by {join_with_and(effects)}. Where both sweeps have the same stream, the test pairs "
            "the n seeds on which both finished; otherwise it is Welch's, on the n that each finished. The p-values "
            f"are Holm-corrected over all rows. Results that are identical are left out. {cells.VERDICT_NOTE}"
        )
        if any(column.units.are_searches for column in self.across.columns):
            note += " Where a sweep has several searches, the test is over those, and pairs need equally many."
        note = " ".join([note, *filter(None, _unique(map(describe_what_is_left_out, self.across.sweeps)))])
        if not self.across.compares_all_pairs:
            note = f"With so many sweeps, each is compared only with the first that has the learner. {note}"
        header = ["learner", "A", "B", "A against B", "n A", "n B", *cells.DIVERGED_A_AND_B, "test", "p", "verdict"]
        return ReportTable("differences", "Each learner between the sweeps", note, header, rows)

    def _cell(self, column: Comparison, entry: Entry | None) -> Cell:
        """Return a cell such as "91.00 ± 1.05 (n = 8, 2 diverged)", with the remarks that `_main_note` explains."""
        if entry is None:
            return None
        remarks = []
        if len(entry.group.scores) != self._usual_seeds:
            remarks.append(finished_and_diverged(entry.group))
        if not entry.group.complete:
            remarks.append("unfinished")
        p = cells.p_value(column.p_against_best(entry))
        if p is not None and entry in column.leaders():
            remarks.append(f"p = {p.text}")

        text = ScoreFormat.of(column).mean_and_spread(entry.group.scores) or ""
        if is_unexpectedly_untuned(entry):
            text += "*"
        if remarks:
            text += f" ({', '.join(remarks)})"
        return NumericText(text.strip())

    def _main_note(self) -> str:
        columns = self.across.columns
        sentences = [
            f"Each cell is the {self._describe_cells()} over {cells.FINISHED_SEEDS}.",
            *_unique(f"For {column.metric.name}, {column.metric.direction}." for column in columns),
            f"Unless a cell says otherwise, n = {self._usual_seeds} and none diverged.",
            "Each sweep is ranked on its own.",
            *cells.ranking_notes(columns),
            *cells.reference_notes([entry for column in columns for entry in column.entries]),
        ]
        if owned := [key for key in self.differing if "." in key and not key.startswith(("benchmark.", "tune_on."))]:
            sentences.append(f"Of the learners' settings, the sweeps differ in {listed(owned)}.")
        if any(results.provenance.no_change_score is not None for results in self.across.sweeps):
            sentences.append(NO_CHANGE_NOTE)
        sentences += self._protocol_notes()
        if any(is_unexpectedly_untuned(entry) for column in columns for entry in column.entries):
            sentences.append(NOT_TUNED_NOTE)
        return " ".join(sentences)

    def _protocol_notes(self) -> list[str]:
        """Return what all the sweeps' protocols have in common. Where they tune on different streams, say which."""
        sweeps = self.across.sweeps
        sentences = []
        for describe in (describe_protocol, describe_searches):
            if len(texts := _unique(map(describe, sweeps))) == 1:
                sentences += texts
        if self.differ_in_tuning and len(_unique(map(describe_protocol, sweeps))) > 1:
            if len(sweeps) <= _MAX_PROTOCOLS_DESCRIBED:
                for heading, results in zip(self.headings, sweeps, strict=True):
                    sentences.append(f'For "{heading.proper}": {describe_protocol(results)}')
            else:
                sentences.append("The sweeps were tuned on different streams, which their own reports describe.")
        return [sentence for sentence in sentences if sentence]

    def _describe_cells(self) -> str:
        """Say which statistics are shown, and for which metric if they differ."""
        by_metric = {results.metric.name: cells.describe_cell(results.metric) for results in self.across.sweeps}
        if len(set(by_metric.values())) == 1:
            return next(iter(by_metric.values()))
        return " or the ".join(f"{description} of {name}" for name, description in by_metric.items())


def row_name(row: Row) -> Name:
    entry = next(iter(row.values()))
    return learner_name(entry.learner) if entry.is_main else entry_name(entry)


def _transposed(table: ReportTable) -> ReportTable:
    """Return the main table with a row for each sweep. Its CSV file keeps a row for each learner."""
    header = ["Sweep", *(row[0] for row in table.rows)]
    rows = [[table.header[column], *(row[column] for row in table.rows)] for column in range(1, len(table.header))]
    bold = {(column - 1, row + 1) for row, column in table.bold}
    return replace(table, header=header, rows=rows, bold=bold, csv_version=table)


def _effect_cell(results: Results, effect: float | None) -> Cell:
    """Return a ratio of errors as "0.5×", and a difference of rates as "+1.20 points"."""
    if effect is None:
        return None
    cell = results.metric.effect_cell(effect)
    unit = " points" if results.metric.unit else ""
    return cell if isinstance(cell, str) else Formatted(cell, results.metric.format_effect(cell) + unit)


def _headings(sweeps: Sequence[Results], differing: dict[str, list[Any]]) -> list[Name]:
    """Name each sweep by the first of these that is unique: a few differing settings, name, folder, or full path."""
    candidates = []
    if 0 < len(differing) <= _MAX_SETTINGS_IN_HEADING:
        candidates.append([_heading_from_settings(differing, index) for index in range(len(sweeps))])
    candidates.append([Name(results.spec.name) for results in sweeps])
    candidates.append([Name(results.folder.path.name) for results in sweeps])
    for headings in candidates:
        if len(set(headings)) == len(sweeps):
            return headings
    return [Name(str(results.folder.path)) for results in sweeps]


def _heading_from_settings(differing: dict[str, list[Any]], index: int) -> Name:
    """Return a heading such as "batch_size = 8, hidden = 4". A key keeps its owner only if it would be ambiguous."""
    name_counts = Counter(map(setting_name, differing))
    plain = []
    proper = []
    for key, values in differing.items():
        name = setting_name(key) if name_counts[setting_name(key)] == 1 and not key.startswith("tune_on") else key
        plain.append(f"{name} = {values[index]}")
        if key == "benchmark":
            proper.append(str(values[index]))
        elif key == "tune_on":
            proper.append(f"tuned on {values[index]}")
        else:
            proper.append(f"{setting_symbol(name).proper.replace('_size', ' size')} = {values[index]}")
    return Name(", ".join(plain), ", ".join(proper))


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
