"""Converts the cells of a table to numbers or labels.

Whatever is skipped or reinterpreted is recorded in a note. A cell that can't be converted raises an error that names
its file, row and column.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, NoReturn

import numpy as np

from tacl.benchmarks.user_data.delimited_text import MISSING_NUMBERS, TableFile, column_key
from tacl.benchmarks.user_data.examples import check_size
from tacl.core import InputError, counted, unknown
from tacl.core import pyarrow as pa

DecimalMark = Literal["point", "comma"]

# These patterns are for pyarrow, in RE2's syntax.
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_DECIMAL_COMMA = r"^[-+−]?\d*,\d+([eE][-+]?\d+)?$"
# A number with grouped digits, a currency or a percent sign, such as 9,800.00, $5 or 12%.
_FORMATTED_NUMBER = r"^[-+−(]?(\p{Sc}|[A-Z]{3} )? ?[-−]?\d[\d.,'’\pZ]*\pZ?(\p{Sc}|%| [A-Z]{3})?\)?$"
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4}))([ T,]|$)"
_TIME = r"\d:\d\d"

_MISSING_LABELS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?"}
_INDEX_NAME = re.compile(r"\s*|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")  # as pandas and R name an index

_PLAUSIBLE_CLASS_COUNT = 20  # this many distinct labels are accepted however few the rows are
_BYTES_PER_CELL = 4  # as float32
_LISTED_COLUMNS = 50  # in an error message
_QUOTED_CHARACTERS = 40  # of a cell, in an error message


class Column(NamedTuple):
    """A column's numbers or labels, and a mask of the rows that have none. Both have shape `[rows]`."""

    values: np.ndarray
    is_missing: np.ndarray


class Feature(NamedTuple):
    """A column that is encoded as network inputs."""

    values: np.ndarray  # of shape [rows, 1], or [rows, categories] if one-hot; NaN where a cell is missing
    categories: list[str] | None  # None for a numeric column


class TableCells:
    """The concatenated rows of one or more files that have the same columns.

    Methods identify a column by its key, which is its name normalised by `column_key`.

    Args:
        files: The files, in order.
        decimal: The decimal mark, if the user has set it. Otherwise call `infer_decimal_mark` before reading numbers.
        not_missing: Labels such as "NA" that are real values, and don't mark a missing one.

    Attributes:
        columns: The cells of each column, by key.
        names: The name of each column as the first file writes it, by key.
        row_numbers: The number of each row within its file.
        file_of_row: The index of each row's file.
        non_features: The columns that are left out by default, by key, with a description of what each one is.
        declared_labels: The keys of the columns that the first file declares to be categories.
        declared_numbers: Likewise, those that it declares to be quantities.
        notes: Sentences on how the table was read. The methods add to them.
    """

    def __init__(self, files: Sequence[TableFile], decimal: DecimalMark | None, not_missing: Collection[str]) -> None:
        self.files = files
        self.path = files[0].path
        self.notes = [note for file in files for note in file.notes]
        self.decimal = decimal
        self.names: dict[str, str] = {}
        self._decimal_is_explicit = decimal is not None
        self._missing_labels = sorted({""} | (_MISSING_LABELS - set(not_missing)))
        self.declared_labels = set(map(column_key, files[0].declared_labels))
        self.declared_numbers = set(map(column_key, files[0].declared_numbers))

        row_numbers, tables = zip(*[self._read_file(file) for file in files], strict=True)
        self.row_numbers = np.concatenate(row_numbers)
        self.file_of_row = np.repeat(np.arange(len(files)), [len(numbers) for numbers in row_numbers])
        self.columns = {key: self._concatenate(key, tables) for key in tables[0]}

        self.non_features = {key: "a saved index" for key in self.columns if _INDEX_NAME.fullmatch(self.names[key])}
        for name in files[0].partition_columns:
            self.non_features[column_key(name)] = "only in the folders' names"

    def key(self, name: str) -> str:
        """Return the key of the column called `name`. Raise an `InputError` if there is no such column."""
        key = column_key(name)
        if key not in self.columns:
            known = list(self.names.values())[:_LISTED_COLUMNS]
            raise InputError(f"{self.path}: {unknown('column', name, known)}")
        return key

    def numeric_feature(self, key: str) -> Feature:
        """Read a column as numbers. A cell of text is an error."""
        numbers, is_text = self._numbers(key)
        if is_text.any():
            name = self.names[key]
            if self._matches(key, f"{_DATE}|{_TIME}").mean() > 0.5:
                hint = "and add columns of numbers for what matters in it, such as the hour or the weekday"
                self.fail(key, is_text, f"is a date or a time. Set `ignore: [{name}]`, {hint}")
            self._reject_formatted_numbers(key, is_text)
            hint = f"Fix it, or set `ignore: [{name}]` to leave the column out"
            if not _are_mostly_distinct(self.labels(key).values[is_text]):
                hint += f", or `categorical: [{name}]`"
            self.fail(key, is_text, f"is not a number. {hint}")
        return Feature(numbers[:, None], categories=None)

    def one_hot_feature(self, key: str, categories: Sequence[str] | None = None) -> Feature:
        """Read a column as labels, and encode it one-hot.

        Args:
            key: The column.
            categories: The labels seen in training, in which case any other label is an error. By default they are the
                column's distinct labels, sorted.
        """
        labels, is_missing = self.labels(key)
        is_missing = is_missing & ~np.isin(labels, categories or [])  # A declared label may be spelt "NA".
        categories = np.unique(labels[~is_missing]).tolist() if categories is None else list(categories)
        if not categories:
            name = self.names[key]
            raise InputError(f"Every cell of the column {name!r} is empty. Fill it, or set `ignore: [{name}]`.")
        is_unknown = ~(is_missing | np.isin(labels, categories))
        if is_unknown.any():
            self.fail(key, is_unknown, "was not in the training data. Use one of its labels, or leave the cell empty")
        if _are_mostly_distinct(labels) or self._matches(key, _DATE).mean() > 0.5:
            name = self.names[key]
            self.notes.append(
                f"Warning: {name!r} is one-hot encoded, but its {len(categories):,} labels are dates or seldom repeat, "
                f"so they say little about new rows. Set `ignore: [{name}]`, and add columns of numbers in its place."
            )
        check_size(f"Column {self.names[key]!r}, one-hot,", _BYTES_PER_CELL * len(labels) * len(categories))
        one_hot = labels[:, None] == np.array(categories)
        return Feature(np.where(is_missing[:, None], np.nan, one_hot), categories)

    def target(self, key: str) -> Column:
        """Read a column as numbers if it has no text, and as labels otherwise.

        Unless the file declares the column to be categories, text that is probably a mistake is an error: a few words
        among numbers, or mostly distinct words.
        """
        numbers, is_text = self._numbers(key)
        if key in self.declared_labels:
            labels = self.labels(key)
            names, values = labels.values[~labels.is_missing], numbers[~labels.is_missing]
            # Labels such as 1.1 and 1.10 are two classes, but one number.
            are_numbers = not np.isnan(values).any() and len(np.unique(values)) == len(np.unique(names))
            return Column(numbers, labels.is_missing) if are_numbers else labels
        if not is_text.any():
            return Column(numbers, np.isnan(numbers))
        self._reject_formatted_numbers(key, is_text)
        labels_hint = f"if these are labels set `categorical: [{self.names[key]}]`"
        if is_text.sum() < np.isfinite(numbers).sum():
            self.fail(key, is_text, f"is text among numbers. Fix it, or {labels_hint}")
        labels = self.labels(key)
        if _are_mostly_distinct(labels.values):
            self.fail(
                key, is_text, f"is text, and most rows would be a class of their own. Write numbers, or {labels_hint}"
            )
        return labels

    def labels(self, key: str) -> Column:
        """Read a column as text labels, normalised by `normalise_label`."""
        encoded = self._as_text(key).dictionary_encode()
        distinct = np.array([normalise_label(text) for text in encoded.dictionary.to_pylist()], dtype=str)
        if len({column_key(label) for label in distinct}) < len(set(distinct)):
            self.notes.append(
                f"Some labels in column {self.names[key]!r} differ only in case or spaces. They are kept separate."
            )
        indices = encoded.indices.to_numpy()
        labels, is_missing = distinct[indices], np.isin(distinct, self._missing_labels)[indices]
        if key in self.declared_labels:  # A label that the first file declares is real, even if it is spelt "NA".
            declared = labels[is_missing & (self.file_of_row == 0) & (labels != "")]
            is_missing &= ~np.isin(labels, declared)
        return Column(labels, is_missing)

    def infer_decimal_mark(self, keys: Sequence[str]) -> None:
        """Set `decimal` from the cells of the numeric columns `keys`, unless the user has set it.

        1,234 could be a decimal or a thousand, so it is evidence of decimal commas only in a file that is separated by
        semicolons. Likewise, 1.234 in a file that is separated by semicolons or tabs is an error, unless another cell
        shows which mark the file uses.
        """
        if self.decimal:
            return
        text_keys = [key for key in keys if pa.types.is_string(self.columns[key].type)]
        separators = {file.separator for file in self.files}

        def any_cell_matches(pattern: str) -> bool:
            return any(self._matches(key, pattern).any() for key in text_keys)

        comma_pattern = _DECIMAL_COMMA if "semicolons" in separators else _unambiguous_decimal_pattern(",")
        if any_cell_matches(comma_pattern):
            self.decimal = "comma"
            self.notes.append("Numbers are read with decimal commas.")
            return

        self.decimal = "point"
        if separators & {"semicolons", "tabs"} and not any_cell_matches(_unambiguous_decimal_pattern(".")):
            for key in text_keys:
                is_ambiguous = self._matches(key, _thousands_pattern(thousands_mark=".", decimal_mark=","))
                if is_ambiguous.any():
                    self.fail(
                        key, is_ambiguous, "could be thousands or a fraction. Set `decimal: comma` or `decimal: point`"
                    )

    def fail(self, key: str, is_bad: np.ndarray, problem: str) -> NoReturn:
        """Raise an `InputError` that points to the first bad cell of a column, and counts the others.

        Args:
            key: The column.
            is_bad: A mask of the bad rows.
            problem: The rest of a sentence whose subject is the cell, without the final full stop.
        """
        first = int(is_bad.argmax())
        cell = self.columns[key][first].as_py()
        shown = "the cell" if cell in (None, "") else repr(str(cell)[:_QUOTED_CHARACTERS])
        file = self.files[self.file_of_row[first]]
        path = file.column_paths.get(self.names[key], file.path)
        message = f"{path}, row {self.row_numbers[first]}, column {self.names[key]!r}: {shown} {problem}."
        if others := int(is_bad.sum()) - 1:
            message += f" The same applies to {counted(others, 'more row')}."
        raise InputError(message)

    def _read_file(self, file: TableFile) -> tuple[np.ndarray, dict[str, pa.Array]]:
        """Return a file's row numbers and its columns by key, without blank rows and unnamed columns."""
        columns = [_clean_column(column) for column in file.table.columns]
        is_blank = _are_all_empty(columns)
        if file.keeps_blank_rows:
            is_blank = np.zeros_like(is_blank)
        if is_blank.all():
            raise InputError(f"{file.path} has a header and no rows.")
        if is_blank.any():
            self.notes.append(f"{counted(int(is_blank.sum()), 'blank row')} skipped.")

        by_key = {}
        for number, (name, column) in enumerate(zip(file.table.column_names, columns, strict=True), 1):
            if not name.strip():
                self.notes.append(f"Column {number} has no name, and is left out.")
                continue
            key = column_key(name)
            if key in by_key:
                raise InputError(f"{file.path} has two columns named {name!r}. Rename one.")
            by_key[key] = column.filter(~is_blank)
            self.names.setdefault(key, name)
        return np.flatnonzero(~is_blank) + file.first_row, by_key

    def _concatenate(self, key: str, tables: Sequence[dict[str, pa.Array]]) -> pa.Array:
        """Concatenate one column of all files. If its type differs between them, it becomes text."""
        for file, table in zip(self.files, tables, strict=True):
            if key not in table:
                raise InputError(
                    f"{file.path} lacks the column {self.names[key]!r} of {self.path}. Give both the same columns."
                )
        pieces = [table[key] for table in tables]
        if len({piece.type for piece in pieces}) > 1:
            pieces = [piece.cast(pa.string()).fill_null("") for piece in pieces]
        return pa.concat_arrays(pieces)

    def _numbers(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """Parse a column as floats.

        Returns:
            The numbers, with NaN for missing cells and for text, and a mask of the text. Infinity counts as text.
        """
        column = self.columns[key]
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            numbers = np.asarray(column.cast(pa.float64(), safe=False))
            return numbers, np.isinf(numbers)

        compute = pa.compute
        text = compute.ascii_lower(self._as_text(key))
        is_missing = compute.is_in(text, pa.array(MISSING_NUMBERS))
        booleans = compute.index_in(text, pa.array(["false", "true"]))  # 0 or 1, and null for any other cell
        only_booleans = compute.all(compute.or_(is_missing, booleans.is_valid())).as_py()
        if only_booleans and not compute.all(is_missing).as_py():
            self.notes.append(f"In column {self.names[key]!r}, true is 1 and false is 0.")
            return np.asarray(booleans, np.float64), np.zeros(len(text), bool)

        text = self._with_decimal_points(text)
        is_number = compute.match_substring_regex(text, _PLAIN_NUMBER)
        numbers = np.asarray(compute.if_else(is_number, text, None).cast(pa.float64()))
        return numbers, ~np.isfinite(numbers) & ~np.asarray(is_missing)

    def _with_decimal_points(self, text: pa.Array) -> pa.Array:
        """Rewrite numbers from the table's notation to the plain one: ASCII minus, decimal point and no grouping."""
        compute = pa.compute
        thousands_mark, decimal_mark = (".", ",") if self.decimal == "comma" else (",", ".")
        text = compute.replace_substring(text, "−", "-")
        if self._decimal_is_explicit:  # only then is the other mark known to separate thousands
            is_grouped = compute.match_substring_regex(text, _thousands_pattern(thousands_mark, decimal_mark))
            text = compute.if_else(is_grouped, compute.replace_substring(text, thousands_mark, ""), text)
        # A cell that still has the other mark must not parse as a number.
        text = compute.replace_substring(text, thousands_mark, "?")
        return compute.replace_substring(text, decimal_mark, ".")

    def _reject_formatted_numbers(self, key: str, is_text: np.ndarray) -> None:
        """Raise an `InputError` if most of a column's text cells are formatted numbers, such as $5."""
        if self._matches(key, _FORMATTED_NUMBER)[is_text].mean() > 0.5:
            problem = (
                "is a number with a separator or a sign. Write plain numbers; or for thousands set `decimal: point` or "
                f"`decimal: comma`; or if these are labels set `categorical: [{self.names[key]}]`"
            )
            self.fail(key, is_text, problem)

    def _matches(self, key: str, pattern: str) -> np.ndarray:
        """Return a mask of the cells in a column that match a regular expression."""
        return np.asarray(pa.compute.match_substring_regex(self._as_text(key), pattern))

    def _as_text(self, key: str) -> pa.Array:
        """Return a column as strings, with "" for null."""
        column = self.columns[key]
        try:
            return column.cast(pa.string()).fill_null("")
        except pa.ArrowException:
            name = self.names[key]
            raise InputError(f"{self.path}: column {name!r} holds {column.type}. Set `ignore: [{name}]`.") from None


def normalise_label(text: str) -> str:
    """Return one spelling for a label that tools write differently.

    Booleans become lower case, and 1.0 becomes 1, because pandas writes floats in a column that has a missing value.
    """
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _are_mostly_distinct(labels: np.ndarray) -> bool:
    """Return whether there are too many different labels for them to be classes or categories."""
    return len(np.unique(labels)) > max(_PLAUSIBLE_CLASS_COUNT, len(labels) / 2)


def _thousands_pattern(thousands_mark: str, decimal_mark: str) -> str:
    """Return a regular expression for a number whose digits are grouped in threes, such as 9,800.25."""
    return r"^[-+]?[1-9]\d{0,2}(" + re.escape(thousands_mark) + r"\d{3})+(" + re.escape(decimal_mark) + r"\d*)?$"


def _unambiguous_decimal_pattern(mark: str) -> str:
    """Return a regular expression for a number in which `mark` can't be separating thousands."""
    not_three_digits_after = r"\d*" + re.escape(mark) + r"(\d{1,2}|\d{4,})"
    zero_or_four_digits_before = r"(0|\d{4,})" + re.escape(mark) + r"\d+"
    return rf"^[-+−]?({not_three_digits_after}|{zero_or_four_digits_before})([eE][-+]?\d+)?$"


def _clean_column(chunks: pa.ChunkedArray) -> pa.Array:
    """Return a column as one plain array. Text is trimmed and normalised to NFC, and its nulls become empty strings."""
    column = chunks.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    trimmed = pa.compute.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
    is_ascii = pa.compute.all(pa.compute.string_is_ascii(trimmed)).as_py()
    return trimmed if is_ascii else pa.compute.utf8_normalize(trimmed, "NFC")


def blank_rows(table: pa.Table) -> np.ndarray:
    """Return a mask of the rows whose cells are all empty."""
    return _are_all_empty([_clean_column(column) for column in table.columns])


def _are_all_empty(columns: Sequence[pa.Array]) -> np.ndarray:
    """Return a mask of the rows that are empty in all of the cleaned columns."""
    is_empty = np.ones(len(columns[0]), bool)
    for column in columns:
        is_empty &= np.asarray(pa.compute.equal(column, "") if pa.types.is_string(column.type) else column.is_null())
    return is_empty
