"""Parses CSV and similar text into a table of strings.

The delimiter and the header row are not given, so they are detected together: every delimiter is tried on the first
rows, and the best header is the widest row that contains a column name that the caller knows, such as the target.
Format sniffers use only the shape of the rows, so a title, a short row, or decimal commas in every column mislead
them. The rows below the header are then parsed by pyarrow.
"""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from tacl.core import InputError, listed
from tacl.core import pyarrow as pa

# The cells, in lower case, that stand for a missing value in a numeric column.
MISSING_NUMBERS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"]

_DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SPACES = re.compile(r'(?m)(?P<quoted>"[^"]*")|^[ \t]+|[ \t]+(?=\r?$)|(?P<between_cells>[ \t])[ \t]*')
_DOS_END_OF_FILE = "\x1a"
_ZERO_WIDTH_SPACE = "\u200b"

# The header is looked for in this much of the text.
_HEAD_ROWS = 50
_HEAD_CHARACTERS = 1_000_000

_BLOCK_BYTES = 1 << 24
_QUOTED_CHARACTERS = 60  # of a row, in an error message


@dataclass(frozen=True)
class TableFile:
    """The table in one file, with what is needed to point the user to a cell.

    Args:
        path: The file, or a description of the source, for messages.
        table: The rows below the header.
        first_row: The number of the first of those rows, as a spreadsheet would show it.
        separator: The name of the delimiter, such as "commas", if the table was parsed from text.
        notes: Sentences on how the file was read, for the plan and the report.
        partition_columns: The columns of a Parquet folder that exist only in the names of its subfolders.
        keeps_blank_rows: Whether a row of empty cells counts as an example. By default it is skipped.
        declared_labels: The columns that the file declares to be categories.
        declared_numbers: The columns that it declares to be quantities, whatever values they hold.
        column_paths: The file of each column that comes from another one than `path`, by the column's name.
    """

    path: Path | str
    table: pa.Table
    first_row: int = 1
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    partition_columns: frozenset[str] = frozenset()
    keeps_blank_rows: bool = False
    declared_labels: frozenset[str] = frozenset()
    declared_numbers: frozenset[str] = frozenset()
    column_paths: dict[str, Path] = field(default_factory=dict)

    @property
    def lacks_header(self) -> bool:
        """Whether this is delimited text whose first row is data."""
        return self.separator is not None and self.first_row == 1


class _Row(NamedTuple):
    """One of the first rows of the text, as split by one delimiter."""

    delimiter: str
    number: int  # counted from 1
    cells: list[str]
    end: int  # the offset in the text at which the next row starts


class _HeaderRank(NamedTuple):
    """The evidence that a row is the header. Ranks compare as tuples, so the strongest evidence comes first."""

    has_known_column_as_name: bool  # the row contains the known column, and doesn't look like data
    has_known_column: bool
    is_delimited: bool  # by something other than spaces, which also occur in titles
    width: int


class _HeaderCandidate(NamedTuple):
    rank: _HeaderRank
    row: _Row
    below: list[list[str]]  # the cells of the non-blank rows that follow


def column_key(name: str) -> str:
    """Normalise a column name, so that names match whatever their letter case, spaces and underscores."""
    name = unicodedata.normalize("NFKC", name).replace("_", " ").replace(_ZERO_WIDTH_SPACE, "")
    return " ".join(name.casefold().split())


def read_delimited(path: Path, text: str, known_column: str, may_lack_header: bool = False) -> TableFile:
    """Parse delimited text into a table whose cells are all strings.

    Args:
        path: The file that the text came from, for messages.
        text: The decoded content.
        known_column: The name of a column that the table should have, which helps to find the header.
        may_lack_header: Whether to accept a table with no header, whose columns are then named x1, x2 and so on.

    Raises:
        InputError: If there is no header, a row has the wrong number of cells, or a quote is not closed.
    """
    header, below = _find_header(path, text[:_HEAD_CHARACTERS], known_column, may_lack_header)
    body = text[header.end :]
    if header.delimiter == " ":
        body = _collapse_spaces(body)

    notes = []
    if header.number > 1:
        notes.append(f"The header is row {header.number}; what is above it is skipped.")
    if lines := _multiline_row_starts(path, body, header):
        notes.append(f"Warning: rows span several lines inside quotes, from line {listed(lines)}.")
    table = _parse_body(path, body, header, _column_names(header, below))
    return TableFile(path, table, header.number + 1, _DELIMITER_NAMES[header.delimiter], notes)


def _collapse_spaces(body: str) -> str:
    """Outside quotes, strip the spaces and tabs from both ends of each line, and reduce other runs to one space."""

    def replacement(match: re.Match[str]) -> str:
        if match["quoted"]:
            return match["quoted"]
        return " " if match["between_cells"] else ""

    return _SPACES.sub(replacement, body)


def _column_names(header: _Row, below: list[list[str]]) -> list[str]:
    """Return the header's names, with an empty name added if every row has one cell more than the header."""
    names = header.cells
    if not below or any(len(row) != len(names) + 1 for row in below):
        return names
    if any(row[-1] for row in below):
        return ["", *names]  # R writes row names without a heading
    return [*names, ""]  # the rows end with a delimiter


def _parse_body(path: Path, body: str, header: _Row, names: list[str]) -> pa.Table:
    """Parse the text below the header into columns of strings."""
    ragged: list[pa.csv.InvalidRow] = []

    def handle_invalid_row(row: pa.csv.InvalidRow) -> str:
        is_blank = not row.text.strip(f"{header.delimiter} \t{_DOS_END_OF_FILE}")
        if is_blank:
            return "skip"
        ragged.append(row)
        return "error"

    keys = [str(index) for index in range(len(names))]  # the real names may be empty or repeated
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(body.encode() or b"\n"),
            # With threads, pyarrow doesn't report the number of an invalid row.
            pa.csv.ReadOptions(column_names=keys, use_threads=False, block_size=_BLOCK_BYTES),
            pa.csv.ParseOptions(
                delimiter=header.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=handle_invalid_row,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"{path}, row {header.number + row.number}: {row.actual_columns} cells where the header has "
            f"{len(names)}: {row.text[:_QUOTED_CHARACTERS]!r}. Fix or remove that row."
        ) from None
    return table.rename_columns(names)


def _multiline_row_starts(path: Path, body: str, header: _Row) -> list[str]:
    """Return the line numbers at which rows start that have a line break inside quotes.

    Raises:
        InputError: If a quote is never closed, because the rest of the file would then be read as one cell.
    """
    quote_open_at_line_end = f'(?m)(?:^|[{header.delimiter}])"[^"\\r\\n]*[\\r\\n]'
    if not re.search(quote_open_at_line_end, body):
        return []
    reader = csv.reader(io.StringIO(body, newline=""), delimiter=header.delimiter, strict=True)
    starts: list[str] = []
    while True:
        first_line = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return starts
        except csv.Error as error:
            # A stray quote that stays within its line is harmless.
            if reader.line_num > first_line or "end of data" in str(error):
                where = f"{path}, line {header.number + first_line}"
                raise InputError(f'{where}: a quote opens and is not closed. Close it, or write "" for ".') from None
        if reader.line_num > first_line:
            starts.append(str(header.number + first_line))


def _find_header(path: Path, head: str, known_column: str, may_lack_header: bool) -> tuple[_Row, list[list[str]]]:
    """Return the header row in the start of a text, and the cells of the non-blank rows below it."""
    if may_lack_header and (delimiter := _delimiter_of_leading_numbers(head)):
        return _numbered_header(head, delimiter), []
    candidates: list[_HeaderCandidate] = []
    for delimiter in _DELIMITER_NAMES:
        candidates += _header_candidates(head, delimiter, known_column)
    best = max(candidates, key=lambda candidate: candidate.rank, default=None)
    if best is None or _count_filled(best.row.cells) < (1 if may_lack_header else 2):
        raise InputError(f"{path} has no header row with two or more columns. Separate them with commas or tabs.")
    header = best.row
    if not _looks_like_data(header.cells, best.below, known_column):
        return header, best.below
    if may_lack_header:
        return _numbered_header(head, header.delimiter), []
    shown = header.delimiter.join(header.cells)[:_QUOTED_CHARACTERS]
    raise InputError(
        f"{path} has no header: row {header.number} is {shown!r}. Add a row that names the columns. If the labels are "
        "in a file of their own, name that with `labels_path` instead."
    )


def _delimiter_of_leading_numbers(head: str) -> str | None:
    """Return the delimiter that splits the first row into the most numbers, unless those are pandas' names 0, 1, 2."""
    rows = {delimiter: _first_filled_row(head, delimiter) for delimiter in _DELIMITER_NAMES}
    numeric = [delimiter for delimiter, cells in rows.items() if cells and all(map(_is_number, filter(None, cells)))]
    best = max(numeric, key=lambda delimiter: len(rows[delimiter]), default=None)
    if best is None:
        return None
    names = [cell for cell in rows[best] if cell]
    return None if names == [str(number) for number in range(len(names))] else best


def _numbered_header(head: str, delimiter: str) -> _Row:
    """Return a header of the names x1, x2 and so on, for a text whose first row is data."""
    cells = _first_filled_row(head, delimiter)
    names = [f"x{number}" for number in range(1, len(cells) + 1)]
    if not any(row.cells[-1] for row in _first_rows(head, delimiter) if row.cells):
        names[-1] = ""  # the rows end with a delimiter
    return _Row(delimiter, 0, names, end=0)


def _first_filled_row(head: str, delimiter: str) -> list[str]:
    return next((row.cells for row in _first_rows(head, delimiter) if any(row.cells)), [])


def _header_candidates(head: str, delimiter: str, known_column: str) -> Iterator[_HeaderCandidate]:
    """Yield the rows that could be the header if `delimiter` is the right one."""
    rows = [row for row in _first_rows(head, delimiter) if any(row.cells)]
    widths = [_count_filled(row.cells[1:]) for row in rows]  # without the first cell, as an index has no heading
    for index, (row, width) in enumerate(zip(rows, widths, strict=True)):
        below = [later.cells for later in rows[index + 1 : _HEAD_ROWS - 1]]  # the head's last row may be cut off
        has_known_column = width > 0 and column_key(known_column) in map(column_key, row.cells)
        rank = _HeaderRank(
            has_known_column_as_name=has_known_column and not _looks_like_data(row.cells, below, known_column),
            has_known_column=has_known_column,
            is_delimited=width > 0 and delimiter != " ",
            width=width,
        )
        yield _HeaderCandidate(rank, row, below)
        # The header can't come after a row of full width, unless that row only names groups of columns.
        if width == max(widths) and (has_known_column or any(map(_is_number, row.cells))):
            return
        if has_known_column and _heads_rows_with_names(row.cells, below):
            return


def _heads_rows_with_names(cells: list[str], below: list[list[str]]) -> bool:
    """Return whether `cells` is a header as R writes it: words above rows of data that each start with a row name."""
    if not below or any(len(row) != len(cells) + 1 for row in below):
        return False
    return any(map(_is_number, below[0][1:])) and not any(map(_is_number, cells))


def _first_rows(head: str, delimiter: str) -> Iterator[_Row]:
    """Split the first rows of a text by `delimiter`."""
    buffer = io.StringIO(head, newline="")
    lines: Iterator[str] = iter(buffer.readline, "")
    if delimiter == " ":
        lines = map(str.strip, lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # with the wrong delimiter, a whole row can be one overlong cell
        for number, cells in enumerate(islice(reader, _HEAD_ROWS), 1):
            yield _Row(delimiter, number, [cell.strip() for cell in cells], buffer.tell())


def _looks_like_data(cells: list[str], below: list[list[str]], known_column: str) -> bool:
    """Return whether a row is more likely to be data than column names.

    A row that holds numbers is data, with three exceptions, because numbers can also name columns:

    - It has the known column's name, and that name does not recur in its column as a label would.
    - Its numbers increase in equal steps, like years or pandas' default names 0, 1, 2.
    - One of its words has a number below it.
    """
    if below and _has_unrepeated_name(cells, below, known_column):
        return False
    numbers = [float(cell.replace(",", ".").replace("−", "-")) for cell in cells if _is_number(cell)]
    if not numbers or _increase_evenly(numbers):
        return False
    next_row = below[0] if below else []
    for cell, cell_below in zip(cells, next_row, strict=False):
        is_word = not _is_number(cell) and cell.lower() not in MISSING_NUMBERS
        if is_word and _is_number(cell_below):
            return False
    return True


def _has_unrepeated_name(cells: list[str], below: list[list[str]], known_column: str) -> bool:
    """Return whether a cell is the known column's name, is not a number, and does not recur in the rows below."""
    for index, cell in enumerate(cells):
        if column_key(cell) == column_key(known_column) and not _is_number(cell):
            column = [row[index] for row in below if index < len(row)]
            if cell not in column:
                return True
    return False


def _increase_evenly(numbers: list[float]) -> bool:
    steps = {round(second - first, 9) for first, second in pairwise(numbers)}
    return len(steps) == 1 and steps.pop() > 0


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _count_filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell)
