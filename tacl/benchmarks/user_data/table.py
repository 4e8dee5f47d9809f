"""A table's columns as features, target, task and split."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tacl.benchmarks.user_data.examples import PARTS, TEST, TRAIN, Examples, existing
from tacl.benchmarks.user_data.own_data import OwnData
from tacl.benchmarks.user_data.table_cells import Decimal, TableCells
from tacl.benchmarks.user_data.table_files import read_table_file
from tacl.core import InputError, SettingError, counted, listed

_FEWEST_ROWS_FOR_AN_ID = 20


@dataclass(frozen=True)
class Table(OwnData):
    """Every column but the target, the task, the split and those in `ignore` is a feature."""

    target: str = field(kw_only=True)
    task: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing: Literal["error", "mean", "drop"] = "error"
    decimal: Decimal | None = None
    not_missing: tuple[str, ...] = ()
    test_path: str | None = None
    split: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test_path and self.split:
            raise SettingError("split", "and `test_path` both say which rows are test data. Remove one.")

    def read(self) -> Examples:
        files = [
            read_table_file(existing(path), self.target, self.decimal) for path in (self.path, self.test_path) if path
        ]
        cells = TableCells(files, self.decimal, self.not_missing)
        roles = [cells.key(name) for name in (self.target, self.task, self.split) if name]
        left_out, one_hot = ({cells.key(name) for name in names} for names in (self.ignore, self.categorical))
        indexes = cells.no_features.keys() - {*roles, *left_out, *one_hot}
        cells.notes += [
            f"Column {cells.names[k]!r} is {cells.no_features[k]}, and is left out." for k in sorted(indexes)
        ]
        features = [key for key in cells.columns if key not in {*roles, *left_out, *indexes}]
        if len(set(roles)) < len(roles) or not features:
            raise InputError(
                f"{self.path} needs a target, at least one other column as a feature, and no column twice."
            )
        cells.settle_decimal_mark([key for key in (*features, roles[0]) if key not in one_hot])
        blocks = {key: cells.one_hot(key) if key in one_hot else (cells.feature(key), None) for key in features}
        values = {key: cells.labels(key) for key in roles[1:]}
        values[roles[0]] = cells.labels(roles[0]) if roles[0] in one_hot else cells.target(roles[0])
        _refuse_a_row_of_totals(cells, {key: block[:, 0] for key, (block, levels) in blocks.items() if levels is None})
        gaps = {key: np.isnan(block).any(1) for key, (block, _) in blocks.items()}
        kept = self._usable_rows(cells, {key: empty for key, (_, empty) in values.items()}, gaps)
        cells.notes.append(
            f"Features: {listed([cells.names[k] + ' (one-hot)' * (k in one_hot) for k in features], 20)}."
        )
        cells.notes += _identifiers(cells, {key: block[kept, 0] for key, (block, _) in blocks.items()})
        x = np.concatenate([block for block, _ in blocks.values()], axis=1, dtype=np.float64)
        task = values[cells.key(self.task)][0][kept] if self.task else None
        part = self._parts(cells, kept) if self.split or self.test_path else None
        columns = [[cells.names[key], levels] for key, (_, levels) in blocks.items()]
        form = {"columns": columns, "decimal": self.decimal, "not_missing": list(self.not_missing)}
        return Examples(x[kept], values[roles[0]][0][kept], task, cells.notes, part, form)

    def _usable_rows(self, cells: TableCells, needed: dict[str, np.ndarray], gaps: dict[str, np.ndarray]) -> np.ndarray:
        unusable = needed | ({} if self.missing == "mean" else gaps)
        for key, empty in unusable.items():
            if empty.any() and self.missing != "drop":
                fill = ", or `missing: mean` to use the training mean" * (key in gaps)
                cell = cells.columns[key][int(empty.argmax())].as_py()
                name = f". If it is a label, set `not_missing: [{cell!r}]`" * (isinstance(cell, str) and cell != "")
                cells.fail(
                    key, empty, f"has no value. Fill it in, or set `missing: drop` to drop such rows{fill}{name}"
                )
        kept: np.ndarray = ~np.logical_or.reduce(list(unusable.values()))
        if not kept.any():
            raise InputError(f"Every row of {self.path} has an empty cell. Set `missing: mean`, or `ignore` a column.")
        where = listed([cells.names[key] for key, empty in unusable.items() if empty.any()])
        dropped = f", and {int((~kept).sum()):,} dropped for a missing value in {where}" * (not kept.all())
        cells.notes.append(f"{counted(len(kept), 'row')} read{dropped}.")
        if self.missing == "mean" and (count := sum(int(gap.sum()) for gap in gaps.values())):
            cells.notes.append(f"{count:,} empty cells take their column's training mean.")
        return kept

    def _parts(self, cells: TableCells, kept: np.ndarray) -> np.ndarray:
        if not self.split:
            return np.where(cells.file_of_row[kept], TEST, TRAIN)
        names = np.char.lower(cells.labels(key := cells.key(self.split))[0])
        if (odd := kept & ~np.isin(names, list(PARTS))).any():
            cells.fail(key, odd, "names no part of a split. Write train, val or test")
        return np.array([PARTS[name] for name in names[kept]])


def _refuse_a_row_of_totals(cells: TableCells, features: dict[str, np.ndarray]) -> None:
    sums = [
        (np.nansum(values[:-1]), values[-1], np.count_nonzero(np.nan_to_num(values[:-1])))
        for values in features.values()
    ]
    if sums and all(np.isclose(total, last) and total and terms > 2 for total, last, terms in sums):
        cells.fail(
            next(iter(features)),
            np.arange(len(cells.rows))[::-1] == 0,
            "is its column's sum, as are the others in that row. Remove the row",
        )


def _identifiers(cells: TableCells, features: dict[str, np.ndarray]) -> Iterator[str]:
    for key, values in features.items():
        if len(values) >= _FEWEST_ROWS_FOR_AN_ID and (values % 1 == 0).all() and len(np.unique(values)) == len(values):
            is_in_order, is_dense = (np.diff(values) > 0).all(), np.ptp(values) < 2 * len(values)
            if (
                is_in_order
                or is_dense
                or re.search(r"(?i:(?<![a-z])(id|index|key|number)$)|[a-z]I[dD]$", cells.names[key])
            ):
                name = cells.names[key]
                yield (
                    f"Warning: {name!r} looks like a row number or an id, which can give the target away. "
                    f"If it is, set `ignore: [{name}]`."
                )
