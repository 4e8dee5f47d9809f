"""CSV and its kin: where the header is, and the rows under it."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from tacl.core import InputError, listed
from tacl.core import pyarrow as pa

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_HEAD_ROWS, _HEAD_CHARACTERS = 50, 1_000_000
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
NO_NUMBER = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"]


@dataclass(frozen=True)
class TableFile:
    path: Path | str
    table: pa.Table
    first_row: int  # as a spreadsheet would number it
    separator: str | None
    notes: list[str]
    from_folder_names: frozenset[str] = frozenset()  # columns that only partition a Parquet folder
    keeps_blank_rows: bool = False


class _Row(NamedTuple):
    delimiter: str
    number: int
    cells: list[str]
    end: int  # where the next one starts


def plain_name(name: str) -> str:
    """Column names match whatever their letter case and spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").replace("\u200b", "").casefold().split())


def read_delimited(path: Path, text: str, known_column: str) -> TableFile:
    header, below = _header(path, text[:_HEAD_CHARACTERS], known_column)
    delimiter, names, body = header.delimiter, header.cells, text[header.end :]
    if delimiter == " ":  # runs of them, outside quotes
        body = re.sub(r'(?m)("[^"]*")|^[ \t]+|[ \t]+(?=\r?$)|([ \t])[ \t]*', lambda m: m[1] or " " * bool(m[2]), body)
    if below and all(len(row) == len(names) + 1 for row in below):  # R writes row names with no heading
        names = ["", *names] if any(row[-1] for row in below) else [*names, ""]
    ragged: list[pa.csv.InvalidRow] = []

    def refuse(row: pa.csv.InvalidRow) -> str:
        if not row.text.strip(f"{delimiter} \t\x1a"):
            return "skip"
        ragged.append(row)
        return "error"

    notes = [f"The header is row {header.number}; what is above it is skipped."] * (header.number > 1)
    if re.search(f'(?m)(?:^|[{delimiter}])"[^"\\r\\n]*[\\r\\n]', body):
        notes += _cells_over_several_lines(path, body, header)
    keys = [str(index) for index in range(len(names))]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(body.encode() or b"\n"),
            pa.csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 24),  # threads lose row numbers
            pa.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=refuse
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise InputError(
            f"{path}, row {header.number + ragged[0].number}: {ragged[0].actual_columns} cells where the header has "
            f"{len(names)}: {ragged[0].text[:60]!r}. Mend or remove that row."
        ) from None
    return TableFile(path, table.rename_columns(names), header.number + 1, _SEPARATORS[delimiter], notes)


def _cells_over_several_lines(path: Path, body: str, header: _Row) -> list[str]:
    """A note on them. A quote that never closes is refused, or all the rest would be taken for one cell."""
    starts: list[str] = []
    rows, line = csv.reader(io.StringIO(body, newline=""), delimiter=header.delimiter, strict=True), 0
    while True:
        try:
            if next(rows, None) is None:
                return [f"Warning: rows span several lines inside quotes, from line {listed(starts)}."] * bool(starts)
        except csv.Error as error:
            if rows.line_num > line + 1 or "end of data" in str(error):
                where = f"{path}, line {header.number + line + 1}"
                raise InputError(f'{where}: a quote opens and is not closed. Close it, or write "" for ".') from None
        starts += [str(header.number + line + 1)] * (rows.line_num > line + 1)
        line = rows.line_num


def _header(path: Path, head: str, known_column: str) -> tuple[_Row, list[list[str]]]:
    """The header, and the filled rows just below it. It is the widest row that names the known column.

    Sniffers go by the rows' shape alone, and are misled by a title, a short row, or decimal commas in every column.
    """
    candidates = []
    for delimiter in _SEPARATORS:
        rows = [row for row in _first_rows(head, delimiter) if any(row.cells)]
        widths = [sum(map(bool, row.cells[1:])) for row in rows]  # an index has no heading
        for index in range(len(rows)):
            names_it = widths[index] > 0 and plain_name(known_column) in map(plain_name, rows[index].cells)
            below = [row.cells for row in rows[index + 1 : _HEAD_ROWS - 1]]
            is_a_name = names_it and not _looks_like_data(rows[index].cells, below, known_column)
            rank = (is_a_name, names_it, widths[index] > 0 and delimiter != " ", widths[index])
            candidates.append((rank, rows[index], below))
            if widths[index] == max(widths) and (names_it or any(map(_NUMBER.fullmatch, rows[index].cells))):
                break  # no header comes after a full row, but for a row of group names
    _, header, below = max(candidates, key=lambda each: each[0], default=(None, _Row("", 0, [], 0), []))
    if sum(map(bool, header.cells)) < 2:
        raise InputError(f"{path} has no header row with two or more columns. Separate them with commas or tabs.")
    if _looks_like_data(header.cells, below, known_column):
        shown = header.delimiter.join(header.cells)[:60]
        raise InputError(f"{path} has no header: row {header.number} is {shown!r}. Add a row that names the columns.")
    return header, below


def _first_rows(head: str, delimiter: str) -> Iterator[_Row]:
    lines = io.StringIO(head, newline="")
    spaced = (line.strip() if delimiter == " " else line for line in iter(lines.readline, ""))
    with suppress(csv.Error):  # with the wrong delimiter, a whole row can be one overlong cell
        for number, cells in enumerate(
            islice(csv.reader(spaced, delimiter=delimiter, skipinitialspace=True), _HEAD_ROWS), 1
        ):
            yield _Row(delimiter, number, [cell.strip() for cell in cells], lines.tell())


def _looks_like_data(cells: list[str], below: list[list[str]], known_column: str) -> bool:
    """Numbers can name columns, as years or pandas' 0, 1, 2 do. A name does not come again in its column."""
    named = (
        i
        for i, cell in enumerate(cells)
        if plain_name(cell) == plain_name(known_column) and not _NUMBER.fullmatch(cell)
    )
    if below and any(all(row[i : i + 1] != [cells[i]] for row in below) for i in named):
        return False
    numbers = [float(cell.replace(",", ".").replace("−", "-")) for cell in cells if _NUMBER.fullmatch(cell)]
    steps = {round(b - a, 9) for a, b in pairwise(numbers)}
    words = (
        under
        for cell, under in zip(cells, below[0] if below else [], strict=False)
        if not _NUMBER.fullmatch(cell) and cell.lower() not in NO_NUMBER
    )
    return bool(numbers) and not (len(steps) == 1 and steps.pop() > 0) and not any(map(_NUMBER.fullmatch, words))
