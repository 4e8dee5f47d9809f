"""A table's cells as numbers or labels. Whatever is skipped or converted is said in a note."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Literal, NoReturn

import numpy as np

from tacl.benchmarks.user_data.delimited_text import NO_NUMBER, TableFile, plain_name
from tacl.benchmarks.user_data.examples import refuse_if_too_large
from tacl.core import InputError, counted, unknown
from tacl.core import pyarrow as pa

Decimal = Literal["point", "comma"]

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"
_FORMATTED_NUMBER = r"^[-+−(]?(\p{Sc}|[A-Z]{3} )? ?[-−]?\d[\d.,'’\pZ]*\pZ?(\p{Sc}|%| [A-Z]{3})?\)?$"
_NO_LABEL = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?"}
_NO_NAME = re.compile(r"\s*|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")  # as pandas and R call an index


class TableCells:
    """The rows of one or more files with the same columns, one after the other. Columns go by their `plain_name`."""

    def __init__(self, files: Sequence[TableFile], decimal: Decimal | None, not_missing: Collection[str]) -> None:
        self.files, self.path, self.notes = files, files[0].path, [note for file in files for note in file.notes]
        self.decimal, self._is_told = decimal, decimal is not None
        self._no_label = sorted({""} | (_NO_LABEL - set(not_missing)))
        self.names: dict[str, str] = {}
        rows, tables = zip(*map(self._filled_rows, files), strict=True)
        self.rows, self.file_of_row = np.concatenate(rows), np.repeat(np.arange(len(files)), list(map(len, rows)))
        self.columns = {key: self._joined(key, [table.get(key) for table in tables]) for key in tables[0]}
        self.no_features = {key: "a saved index" for key in self.columns if _NO_NAME.fullmatch(self.names[key])}
        self.no_features |= dict.fromkeys(map(plain_name, files[0].from_folder_names), "only in the folders' names")

    def key(self, name: str) -> str:
        if plain_name(name) not in self.columns:
            raise InputError(f"{self.path}: {unknown('column', name, list(self.names.values())[:50])}")
        return plain_name(name)

    def feature(self, key: str) -> np.ndarray:
        numbers, is_text = self._numbers(key)
        if is_text.any():
            self._refuse_formatted_numbers(key, is_text)
            name = self.names[key]
            mend = f"Mend it, or set `ignore: [{name}]` to leave the column out, or `categorical: [{name}]`"
            self.fail(key, is_text, f"is not a number. {mend}")
        return numbers[:, None]

    def target(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """Numbers or labels, and where there is none."""
        numbers, is_text = self._numbers(key)
        if not is_text.any():
            return numbers, np.isnan(numbers)
        self._refuse_formatted_numbers(key, is_text)
        as_labels = f"if these are labels set `categorical: [{self.names[key]}]`"
        if is_text.sum() < np.isfinite(numbers).sum():
            self.fail(key, is_text, f"is text among numbers. Mend it, or {as_labels}")
        labels, empty = self.labels(key)
        if len(np.unique(labels)) > max(20, len(labels) / 2):
            self.fail(
                key, is_text, f"is text, and most rows would be a class of their own. Write numbers, or {as_labels}"
            )
        return labels, empty

    def labels(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        coded = self._as_text(key).dictionary_encode()
        levels = np.array(list(map(as_label, coded.dictionary.to_pylist())), dtype=str)
        if len({plain_name(level) for level in levels}) < len(set(levels)):
            self.notes.append(
                f"Some labels in column {self.names[key]!r} differ only in case or spaces. They stay apart."
            )
        return levels[coded.indices.to_numpy()], np.isin(levels, self._no_label)[coded.indices.to_numpy()]

    def one_hot(self, key: str, levels: Sequence[str] | None = None) -> tuple[np.ndarray, list[str]]:
        labels, empty = self.labels(key)
        levels = np.unique(labels[~empty]).tolist() if levels is None else list(levels)
        if (new := ~(empty | np.isin(labels, levels))).any():
            self.fail(key, new, "was not in the training data. Use one of its labels, or leave the cell empty")
        refuse_if_too_large(f"Column {self.names[key]!r}, one-hot,", 4 * len(labels) * len(levels))
        return np.where(empty[:, None], np.nan, labels[:, None] == np.array(levels)), levels

    def settle_decimal_mark(self, keys: Sequence[str]) -> None:
        if self.decimal:
            return
        texts = [key for key in keys if pa.types.is_string(self.columns[key].type)]
        separators = {file.separator for file in self.files}
        # 1,234 could be a thousand, so unless semicolons give it away only another form counts.
        unmistakable = r"^[-+−]?(\d*%s(\d{1,2}|\d{4,})|(0|\d{4,})%s\d+)([eE][-+]?\d+)?$"
        comma = r"^[-+−]?\d*,\d+([eE][-+]?\d+)?$" if "semicolons" in separators else unmistakable % (",", ",")
        self.decimal = "comma" if any(self._matches(key, comma).any() for key in texts) else "point"
        if self.decimal == "comma":
            self.notes.append("Numbers are read with decimal commas.")
        elif separators & {"semicolons", "tabs"} and not any(
            self._matches(k, unmistakable % (r"\.", r"\.")).any() for k in texts
        ):
            for key in texts:
                if (grouped := self._matches(key, _THOUSANDS % (r"\.", ","))).any():
                    self.fail(
                        key, grouped, "could be thousands or a fraction. Set `decimal: comma` or `decimal: point`"
                    )

    def fail(self, key: str, where: np.ndarray, problem: str) -> NoReturn:
        first, others = int(where.argmax()), int(where.sum()) - 1
        cell, more = self.columns[key][first].as_py(), f" {others:,} more rows are like it." * bool(others)
        shown, path = (
            "the cell" if cell in (None, "") else repr(str(cell)[:40]),
            self.files[self.file_of_row[first]].path,
        )
        raise InputError(f"{path}, row {self.rows[first]}, column {self.names[key]!r}: {shown} {problem}.{more}")

    def _filled_rows(self, file: TableFile) -> tuple[np.ndarray, dict[str, pa.Array]]:
        columns, named = list(map(_tidied, file.table.columns)), {}
        blank = np.logical_and.reduce(list(map(_is_empty, columns))) & (not file.keeps_blank_rows)
        if blank.all():
            raise InputError(f"{file.path} has a header and no rows.")
        self.notes += [f"{counted(int(blank.sum()), 'blank row')} skipped."] * bool(blank.any())
        for index, (name, column) in enumerate(zip(file.table.column_names, columns, strict=True)):
            if not name.strip():
                self.notes.append(f"Column {index + 1} has no name, and is left out.")
            elif (key := plain_name(name)) in named:
                raise InputError(f"{file.path} has two columns named {name!r}. Rename one.")
            else:
                named[key] = column.filter(~blank)
                self.names.setdefault(key, name)
        return np.flatnonzero(~blank) + file.first_row, named

    def _joined(self, key: str, parts: list[pa.Array | None]) -> pa.Array:
        if lacking := [file.path for file, part in zip(self.files, parts, strict=True) if part is None]:
            raise InputError(f"{lacking[0]} lacks the column {self.names[key]!r} of {self.path}. Give both the same.")
        found = [part for part in parts if part is not None]
        alike = len({part.type for part in found}) == 1
        return pa.concat_arrays(found if alike else [part.cast(pa.string()).fill_null("") for part in found])

    def _numbers(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """The column with NaN where it is empty or text, and where it is text."""
        column, kind, compute = self.columns[key], self.columns[key].type, pa.compute
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            numbers = np.asarray(column.cast(pa.float64(), safe=False))
            return numbers, np.isinf(numbers)
        text = compute.ascii_lower(self._as_text(key))
        empty, truth = compute.is_in(text, pa.array(NO_NUMBER)), compute.index_in(text, pa.array(["false", "true"]))
        if compute.all(compute.or_(empty, truth.is_valid())).as_py() and not compute.all(empty).as_py():
            self.notes.append(f"In column {self.names[key]!r}, true is 1 and false is 0.")
            return np.asarray(truth, np.float64), np.zeros(len(text), bool)
        text = compute.replace_substring(text, "−", "-")
        group, mark = (".", ",") if self.decimal == "comma" else (",", ".")
        if self._is_told:  # only then is the other mark known to separate thousands
            grouped = compute.match_substring_regex(text, _THOUSANDS % (re.escape(group), re.escape(mark)))
            text = compute.if_else(grouped, compute.replace_substring(text, group, ""), text)
        text = compute.replace_substring(compute.replace_substring(text, group, "?"), mark, ".")
        numbers = np.asarray(
            compute.if_else(compute.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
        )
        return numbers, ~np.isfinite(numbers) & ~np.asarray(empty)

    def _refuse_formatted_numbers(self, key: str, is_text: np.ndarray) -> None:
        if self._matches(key, _FORMATTED_NUMBER)[is_text].mean() > 0.5:
            problem = (
                "is a number with a separator or a sign. Write plain numbers; or for thousands set `decimal: point` or "
                f"`decimal: comma`; or if these are labels set `categorical: [{self.names[key]}]`"
            )
            self.fail(key, is_text, problem)

    def _matches(self, key: str, pattern: str) -> np.ndarray:
        return np.asarray(pa.compute.match_substring_regex(self._as_text(key), pattern))

    def _as_text(self, key: str) -> pa.Array:
        try:
            return self.columns[key].cast(pa.string()).fill_null("")
        except pa.ArrowException:
            name, kind = self.names[key], self.columns[key].type
            raise InputError(f"{self.path}: column {name!r} holds {kind}. Set `ignore: [{name}]`.") from None


def as_label(text: str) -> str:
    """pandas writes 1 as 1.0 in a column with a gap, and each tool has its own way to write true."""
    return text.lower() if text.lower() in ("true", "false") else re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _tidied(chunks: pa.ChunkedArray) -> pa.Array:
    column = chunks.combine_chunks()
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    trimmed = pa.compute.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
    is_ascii = pa.compute.all(pa.compute.string_is_ascii(trimmed)).as_py()
    return trimmed if is_ascii else pa.compute.utf8_normalize(trimmed, "NFC")


def _is_empty(column: pa.Array) -> np.ndarray:
    return np.asarray(pa.compute.equal(column, "") if pa.types.is_string(column.type) else column.is_null())
