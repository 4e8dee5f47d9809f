"""Joins a table with its labels, where those are in a text file of their own with one on each line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tacl.benchmarks.user_data.delimited_text import TableFile, column_key
from tacl.benchmarks.user_data.table_cells import blank_rows
from tacl.benchmarks.user_data.table_files import ReadOptions, read_text_file
from tacl.core import InputError, counted
from tacl.core import pyarrow as pa

_QUOTED_CHARACTERS = 40  # of a line, in an error message


def with_labels(file: TableFile, path: Path, options: ReadOptions) -> TableFile:
    """Return `file` with the labels in `path` as one more column, which is named `options.known_column`.

    Raises:
        InputError: If `path` is unreadable, has several columns, or has more or fewer labels than `file` has rows.
    """
    name = options.known_column
    if column_key(name) in map(column_key, file.table.column_names):
        raise InputError(f"{file.path} has a column {name!r} already. Remove `labels_path`, or set another `target`.")
    text, notes = read_text_file(path, options.encoding)
    labels = _labels_in(path, text, has_decimal_commas=options.decimal == "comma" or file.separator == "semicolons")
    is_filled = ~blank_rows(file.table)
    row_count = int(is_filled.sum())

    if len(labels) == row_count + 1 and _starts_with_heading(labels, file):
        notes.append(f"The first line of {path.name} is taken for a heading.")
        del labels[0]
    elif len(labels) == row_count and file.lacks_header and _starts_with_heading(labels, file):
        raise InputError(
            f"{path} starts with the heading {labels[0]!r}, but the first row of {file.path} looks like data. "
            "Give the table a header of words, and the labels a heading."
        )
    if len(labels) != row_count:
        header = f", below what looks like a header in row {file.first_row - 1}" if file.first_row > 1 else ""
        raise InputError(
            f"{path} has {counted(len(labels), 'line')}, but {file.path} has {counted(row_count, 'row')}{header}. "
            "Give one label on each line for each row, and a header to a table whose first row has words."
        )

    column = np.full(len(is_filled), "", object)
    column[is_filled] = labels
    table = file.table.append_column(name, pa.array(column))
    return replace(file, table=table, notes=[*file.notes, *notes], column_paths={name: path})


def _labels_in(path: Path, text: str, has_decimal_commas: bool) -> list[str]:
    """Return the label on each line. A line such as `17,1` is rejected, as it would pass for a decimal number."""
    lines = [line.strip() for line in text.strip().splitlines()]
    delimiter = re.compile("[;\t]" if has_decimal_commas else "[,;\t]")
    for line in lines:
        if delimiter.search(re.sub(r'"[^"]*"', "", line)):
            raise InputError(
                f"{path} has several cells on a line, as in {line[:_QUOTED_CHARACTERS]!r}. Keep only the labels, in "
                "the order of the table's rows. For decimal commas, set `decimal: comma`."
            )
    return [line.strip('"') for line in lines]


def _starts_with_heading(labels: Sequence[str], file: TableFile) -> bool:
    """Return whether the first of the labels is a word that does not recur, or pandas' default name in both files."""
    first = labels[0] if labels else ""
    return (first[:1].isalpha() and first not in labels[1:]) or (first == "0" and "0" in file.table.column_names)
