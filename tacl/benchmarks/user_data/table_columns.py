"""A table's columns as features, target and task. Whatever is dropped or converted is said in a note."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn

import numpy as np

from tacl.benchmarks.user_data.examples import Examples, refuse_if_too_large
from tacl.benchmarks.user_data.table_files import plain_name, read_table_file
from tacl.core import InputError, listed, unknown
from tacl.core import pyarrow as pa

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none"]


class TableColumns:
    def __init__(self, path: Path, target: str, decimal: Literal["point", "comma"] | None) -> None:
        file = read_table_file(path, target)
        self.path, self.notes, self._delimiter, self._decimal = path, file.notes, file.delimiter, decimal
        columns = [self._tidied(column) for column in file.table.columns]
        blank = np.logical_and.reduce([self._is_empty(column) for column in columns])
        if blank.all():
            raise InputError(f"{path} has a header and no rows.")
        self.rows = np.flatnonzero(~blank) + file.first_row
        self.notes += [f"{blank.sum():,} blank rows are skipped."] if blank.any() else []
        self.columns: dict[str, pa.Array] = {}
        self.names: dict[str, str] = {}
        for index, (name, column) in enumerate(zip(file.table.column_names, columns, strict=True)):
            if not name.strip():
                self.notes.append(f"Column {index + 1} has no name, and is left out.")
            elif (key := plain_name(name)) in self.columns:
                raise InputError(f"{path} has two columns named {name!r}. Rename one.")
            else:
                self.columns[key], self.names[key] = column.filter(~blank), name

    def examples(
        self,
        target: str,
        task: str | None,
        ignore: Sequence[str],
        categorical: Sequence[str],
        missing: Literal["error", "mean", "drop"],
    ) -> Examples:
        target, task = self._key(target), task and self._key(task)
        left_out, one_hot = ({self._key(name) for name in names} for names in (ignore, categorical))
        features = [key for key in self.columns if key not in {target, task, *left_out}]
        if target == task or not features:
            raise InputError(
                f"{self.path} needs a target, at least one other column as a feature, and no column twice."
            )
        self._decimal = self._decimal or self._decimal_mark([key for key in (*features, target) if key not in one_hot])
        blocks = {key: self._one_hot(key) if key in one_hot else self._feature(key) for key in features}
        y, no_y = self._labels(target) if target in one_hot else self._target(target)
        tasks, no_task = self._labels(task) if task else (None, np.zeros_like(no_y))

        gaps = {key: np.isnan(block[:, 0]) for key, block in blocks.items()}
        unusable = {target: no_y, task or "": no_task} | ({} if missing == "mean" else gaps)
        for key, empty in unusable.items():
            if empty.any() and missing != "drop":
                fill = ", or `missing: mean` to use the training mean" if key in gaps else ""
                self._fail(key, empty, f"has no value. Fill it in, or set `missing: drop` to drop such rows{fill}")
        kept = ~np.logical_or.reduce(list(unusable.values()))
        if not kept.all():
            self.notes.append(f"{(~kept).sum():,} rows with an empty cell are dropped.")
        if missing == "mean" and (count := sum(int(gap.sum()) for gap in gaps.values())):
            self.notes.append(f"{count:,} empty cells take their column's training mean.")
        shown = [self.names[key] + " (one-hot)" * (key in one_hot) for key in features]
        self.notes.append(f"Features: {listed(shown, 20)}.")
        x = np.concatenate(list(blocks.values()), axis=1, dtype=np.float64)
        return Examples(x[kept], y[kept], None if tasks is None else tasks[kept], self.notes)

    def _key(self, name: str) -> str:
        if plain_name(name) not in self.columns:
            raise InputError(f"{self.path}: {unknown('column', name, list(self.names.values())[:50])}")
        return plain_name(name)

    def _feature(self, key: str) -> np.ndarray:
        numbers, is_text = self._numbers(key)
        if is_text.any():
            name = self.names[key]
            mend = f"Mend it, or set `ignore: [{name}]` to leave the column out, or `categorical: [{name}]`"
            self._fail(key, is_text, f"is not a number. {mend}")
        return numbers[:, None]

    def _target(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        numbers, is_text = self._numbers(key)
        if not is_text.any():
            return numbers, np.isnan(numbers)
        if is_text.sum() < np.isfinite(numbers).sum():
            self._fail(
                key,
                is_text,
                f"is text among numbers. Mend it, or if these are labels set `categorical: [{self.names[key]}]`",
            )
        return self._labels(key)

    def _labels(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        column = self._as_text(key)
        coded = column.dictionary_encode()
        levels = coded.dictionary.to_pylist()
        if len({plain_name(level) for level in levels}) < len(levels):
            self.notes.append(
                f"Some labels in column {self.names[key]!r} differ only in case or spaces. They stay apart."
            )
        return np.array(levels, dtype=str)[coded.indices.to_numpy()], self._is_empty(column)

    def _one_hot(self, key: str) -> np.ndarray:
        labels, empty = self._labels(key)
        levels = np.unique(labels[~empty])
        refuse_if_too_large(f"Column {self.names[key]!r}, one-hot,", 4 * len(labels) * len(levels))
        return np.where(empty[:, None], np.nan, labels[:, None] == levels)

    def _numbers(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """The column with NaN where it is empty or text, and where it is text."""
        column, kind = self.columns[key], self.columns[key].type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            numbers = np.asarray(column.cast(pa.float64(), safe=False))
            return numbers, np.isinf(numbers)
        text = pa.compute.ascii_lower(self._as_text(key))
        empty, truth = (
            pa.compute.is_in(text, pa.array(_NO_NUMBER)),
            pa.compute.index_in(text, pa.array(["false", "true"])),
        )
        if pa.compute.all(pa.compute.or_(empty, truth.is_valid())).as_py() and not pa.compute.all(empty).as_py():
            self.notes.append(f"In column {self.names[key]!r}, true is 1 and false is 0.")
            return np.asarray(truth, np.float64), np.zeros(len(text), bool)
        text = pa.compute.replace_substring(text, "−", "-")
        if self._decimal == "comma":  # a point would then be a thousands separator, which we don't guess at
            text = pa.compute.replace_substring(pa.compute.replace_substring(text, ".", "?"), ",", ".")
        valid = pa.compute.if_else(pa.compute.match_substring_regex(text, _NUMBER), text, None)
        numbers = np.asarray(valid.cast(pa.float64()))
        return numbers, ~np.isfinite(numbers) & ~np.asarray(empty)

    def _decimal_mark(self, keys: list[str]) -> Literal["point", "comma"]:
        def any_cell(pattern: str) -> bool:
            texts = (self.columns[key] for key in keys if pa.types.is_string(self.columns[key].type))
            return any(pa.compute.any(pa.compute.match_substring_regex(text, pattern)).as_py() for text in texts)

        # 1,234 could be a thousand, so unless semicolons give it away only another form counts.
        unmistakable = r"^[-+−]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)([eE][-+]?\d+)?$"
        if any_cell(r"^[-+−]?\d*,\d+([eE][-+]?\d+)?$" if self._delimiter == ";" else unmistakable):
            self.notes.append("Numbers are read with decimal commas.")
            return "comma"
        return "point"

    def _as_text(self, key: str) -> pa.Array:
        try:
            return self.columns[key].cast(pa.string()).fill_null("")
        except pa.ArrowException:
            name = self.names[key]
            raise InputError(
                f"{self.path}: column {name!r} holds {self.columns[key].type}. Set `ignore: [{name}]`."
            ) from None

    def _fail(self, key: str, where: np.ndarray, problem: str) -> NoReturn:
        first, others = int(where.argmax()), int(where.sum()) - 1
        cell, more = self.columns[key][first].as_py(), f" {others:,} more rows are like it." * bool(others)
        shown = "the cell" if cell in (None, "") else repr(str(cell)[:40])
        raise InputError(f"{self.path}, row {self.rows[first]}, column {self.names[key]!r}: {shown} {problem}.{more}")

    @staticmethod
    def _tidied(chunks: pa.ChunkedArray) -> pa.Array:
        column = chunks.combine_chunks()
        column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            trimmed = pa.compute.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
            return (
                trimmed
                if pa.compute.all(pa.compute.string_is_ascii(trimmed)).as_py()
                else pa.compute.utf8_normalize(trimmed, "NFC")
            )
        return column

    @staticmethod
    def _is_empty(column: pa.Array) -> np.ndarray:
        return np.asarray(pa.compute.equal(column, "") if pa.types.is_string(column.type) else column.is_null())
