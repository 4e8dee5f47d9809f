"""CSV, TSV and Parquet files as named columns. The cells of a text file stay text."""

from __future__ import annotations

import csv
import io
import unicodedata
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tacl.benchmarks.user_data.examples import refuse_if_too_large
from tacl.core import InputError, decode
from tacl.core import pyarrow as pa

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_HEAD_ROWS, _HEAD_CHARACTERS = 50, 1_000_000


@dataclass(frozen=True)
class TableFile:
    table: pa.Table
    first_row: int  # as a spreadsheet would number it
    delimiter: str | None
    notes: list[str]


def plain_name(name: str) -> str:
    """Column names match whatever their letter case and spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").replace("\u200b", "").casefold().split())


def read_table_file(path: Path, target: str) -> TableFile:
    content = path.read_bytes()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{path} is a workbook or an archive. Save it as CSV or Parquet.")
    try:
        return _parquet(path, content) if content.startswith(b"PAR1") else _delimited(path, content, target)
    except (pa.ArrowException, OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"Can't read {path}: {error}. Save it again, as CSV or Parquet.") from None


def _parquet(path: Path, content: bytes) -> TableFile:
    file = pa.parquet.ParquetFile(pa.BufferReader(content))
    refuse_if_too_large(path, 4 * file.metadata.num_rows * file.metadata.num_columns)
    table = file.read()
    unnamed = ["" if name.startswith("__index_level_") else name for name in table.column_names]  # by pandas
    return TableFile(table.rename_columns(unnamed), 1, None, [])


def _delimited(path: Path, content: bytes, target: str) -> TableFile:
    text, encoding = decode(content)
    delimiter, header_row, names, end = _header(path, text[:_HEAD_CHARACTERS], target)
    notes = [f"Read as {encoding}, separated by {_DELIMITERS[delimiter]}."]
    notes += [f"The header is row {header_row}; what is above it is skipped."] if header_row > 1 else []
    ragged: list[pa.csv.InvalidRow] = []

    def refuse(row: pa.csv.InvalidRow) -> str:
        if not row.text.strip(f"{delimiter} \t\x1a"):
            return "skip"
        ragged.append(row)
        return "error"

    keys = [str(index) for index in range(len(names))]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(text[end:].encode() or b"\n"),
            pa.csv.ReadOptions(column_names=keys, use_threads=False),  # threads would lose the row numbers
            pa.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=refuse
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise InputError(
            f"{path}, row {header_row + ragged[0].number}: {ragged[0].actual_columns} cells where the header has "
            f"{len(names)}: {ragged[0].text[:60]!r}. Mend or remove that row."
        ) from None
    return TableFile(table.rename_columns(names), header_row + 1, delimiter, notes)


def _header(path: Path, head: str, target: str) -> tuple[str, int, list[str], int]:
    """The delimiter, and the header's row, names and end. It is the widest of the first rows to name the target.

    Sniffers go by the rows' shape alone, and are misled by a title, a short row, or decimal commas in every column.
    """
    candidates = []
    for delimiter in _DELIMITERS:
        lines = io.StringIO(head, newline="")
        rows = csv.reader(iter(lines.readline, ""), delimiter=delimiter, skipinitialspace=True)
        try:
            for number, cells in enumerate(islice(rows, _HEAD_ROWS), 1):
                filled = [plain_name(cell) for cell in cells if cell.strip()]
                rank = (len(filled) > 1 and plain_name(target) in filled, len(filled), -number)
                candidates.append((rank, (delimiter, number, [cell.strip() for cell in cells], lines.tell())))
        except csv.Error:  # with the wrong delimiter, a whole row can be one overlong cell
            continue
    rank, header = max(candidates, key=lambda each: each[0], default=((False, 0, 0), ("", 0, [], 0)))
    if rank[1] < 2:
        raise InputError(f"{path} has no header row with two or more columns. Separate them with commas or tabs.")
    return header
