"""Reads a table from a file of any supported format, which is recognised by its content and not by its suffix.

Parquet and Feather columns keep their types. Workbooks and ARFF files are converted to CSV first, so that one piece of
code finds the header, and their cells arrive as strings like those of any text file.
"""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tacl.benchmarks.user_data.delimited_text import TableFile, read_delimited
from tacl.benchmarks.user_data.examples import check_size
from tacl.core import InputError, decode, listed
from tacl.core import pyarrow as pa
from tacl.core.lazy import arff, python_calamine

# The bytes that each format starts with.
_ZIP_MAGIC = b"PK\x03\x04"
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_PARQUET_MAGIC = b"PAR1"
_FEATHER_MAGIC = b"ARROW1"
_OPENER_BY_MAGIC: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}

_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # .xlsx and .ods files are zip files with one of these
_HIDDEN_OR_FOLDER = re.compile(r"(^|/)(\.|__MACOSX)|/$")
_ARFF_START = re.compile(r"(\s*%.*\n)*\s*@relation", re.IGNORECASE)
_ARFF_HEAD_CHARACTERS = 100_000

_READ_ERRORS = (
    OSError,
    EOFError,
    UnicodeError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
)
_CHUNK_BYTES = 1 << 24
_BATCH_ROWS = 10_000
_BYTES_PER_CELL = 4  # as float32


class _ReadOptions(NamedTuple):
    """The arguments of `read_table_file`."""

    path: Path
    known_column: str
    decimal: str | None


def read_table_file(path: Path, known_column: str, decimal: str | None) -> TableFile:
    """Read the table in a file, or in a folder of Parquet files.

    Args:
        path: The file or folder.
        known_column: The name of a column that the table should have, which distinguishes the header from a title.
        decimal: The decimal mark, "point" or "comma", if the user has set it.

    Raises:
        InputError: If the file is damaged, too large or not a table.
    """
    try:
        if path.is_dir():
            return _read_parquet_folder(path)
        return _read_content(_decompressed_bytes(path), _ReadOptions(path, known_column, decimal))
    except (pa.ArrowException, python_calamine.CalamineError, arff.ArffException, *_READ_ERRORS) as error:
        raise InputError(f"Can't read {path}: {error}. Save it again, as CSV or Parquet.") from None


def _decompressed_bytes(path: Path) -> bytes:
    """Return the content of a file, decompressed if it is gzip, bzip2 or xz."""
    content = path.read_bytes()
    for magic, open_compressed in _OPENER_BY_MAGIC.items():
        if content.startswith(magic):
            with open_compressed(path) as file:
                # These formats don't state their size, so measure it before holding the content in memory.
                while file.read(_CHUNK_BYTES):
                    check_size(path, file.tell())
                file.seek(0)
                return bytes(file.read())
    return content


def _read_content(content: bytes, options: _ReadOptions) -> TableFile:
    """Recognise the format of `content`, and read the table in it."""
    if content.startswith(_ZIP_MAGIC):
        return _read_zip(content, options)
    if content.startswith(_XLS_MAGIC):
        return _read_workbook(content, options)
    if content.startswith(_PARQUET_MAGIC):
        return _read_columnar(options.path, pa.dataset.ParquetFileFormat().make_fragment(pa.py_buffer(content)))
    if content.startswith(_FEATHER_MAGIC):
        return _read_columnar(options.path, pa.dataset.IpcFileFormat().make_fragment(pa.py_buffer(content)))
    text, encoding = decode(content)
    if _ARFF_START.match(text[:_ARFF_HEAD_CHARACTERS]):
        return _read_rows(_arff_rows(text), options, note="Read as ARFF.")
    file = read_delimited(options.path, text, options.known_column)
    return replace(file, notes=[f"Read as {encoding}, separated by {file.separator}.", *file.notes])


def _read_zip(content: bytes, options: _ReadOptions) -> TableFile:
    """Read a zip file that is a workbook, or that holds exactly one table."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(options.path, sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not _HIDDEN_OR_FOLDER.search(name)]
    if _WORKBOOK_MEMBERS.intersection(names):
        return _read_workbook(content, options)
    if len(names) != 1 or names[0].lower().endswith(".zip"):
        raise InputError(f"{options.path} must hold one table, but holds {listed(names) or 'nothing'}. Unpack it.")
    return _read_content(archive.read(names[0]), options)


def _read_parquet_folder(path: Path) -> TableFile:
    """Read a folder of Parquet files, which may be partitioned into subfolders named `column=value`."""
    dataset = pa.dataset.dataset(path, format="parquet", partitioning="hive")
    if not dataset.files:
        raise InputError(f"{path} is a folder with no Parquet files. Name a file.")
    stored_columns = next(dataset.get_fragments()).physical_schema.names
    partition_columns = frozenset(dataset.schema.names) - set(stored_columns)
    note = f"Read from {len(dataset.files):,} Parquet files, in the order of their names."
    return replace(_read_columnar(path, dataset), notes=[note], partition_columns=partition_columns)


def _read_columnar(path: Path, source: Any) -> TableFile:
    """Read a pyarrow dataset or fragment batch by batch, and stop as soon as it exceeds the size limit."""
    scanner = source.scanner(batch_size=_BATCH_ROWS, use_threads=False, batch_readahead=0)
    check_size(path, _BYTES_PER_CELL * scanner.count_rows() * len(scanner.projected_schema))
    batches = []
    size = 0
    for batch in scanner.to_batches():
        size += batch.nbytes
        check_size(path, size)
        batches.append(batch)
    return TableFile(path, pa.Table.from_batches(batches, scanner.projected_schema))


def _read_workbook(content: bytes, options: _ReadOptions) -> TableFile:
    """Read the first sheet of a workbook that is not empty."""
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    filled_sheets = [name for name in book.sheet_names if book.get_sheet_by_name(name).height]
    first, *others = filled_sheets or book.sheet_names
    note = f"Read from sheet {first!r}."
    if others:
        note += f" Not used: {listed(others)}."
    return _read_rows(book.get_sheet_by_name(first).to_python(skip_empty_area=False), options, note)


def _arff_rows(text: str) -> list[list[Any]]:
    """Parse an ARFF file into a header row followed by the data rows."""
    # Rewrite what Weka accepts and liac-arff doesn't: a comma at the end of a row, a tab after a keyword, and date
    # attributes. liac-arff would also truncate any decimals in an integer attribute.
    text = re.sub(r"(?m),[ \t]*(?=\r?$)", "", text)
    text = re.sub(r"(?im)^[ \t]*(@relation|@attribute)[ \t]+", r"\1 ", text)
    for declared, read_as in {"date": "string", "integer": "numeric"}.items():
        text = re.sub(rf"""(?im)^(@attribute ('.*?'|".*?"|\S+)[ \t]+){declared}\b.*""", rf"\1{read_as}", text)
    try:
        table = arff.loads(text)
    except ValueError as error:
        raise csv.Error(error) from None  # which `read_table_file` reports as an unreadable file
    header = [name for name, _ in table["attributes"]]
    return [header, *table["data"]]


def _read_rows(rows: Iterable[Sequence[Any]], options: _ReadOptions, note: str) -> TableFile:
    """Read rows of Python values, by writing them as CSV and parsing that."""
    decimal_mark = "," if options.decimal == "comma" else "."

    def format_cell(cell: Any) -> Any:
        """Write a float with the decimal mark that it will be parsed with, so that it keeps its value."""
        if not isinstance(cell, float):
            return cell
        return int(cell) if cell.is_integer() else repr(cell).replace(".", decimal_mark)

    text = io.StringIO()
    csv.writer(text).writerows(map(format_cell, row) for row in rows)
    file = read_delimited(options.path, text.getvalue(), options.known_column)
    return replace(file, notes=[note, *file.notes])
