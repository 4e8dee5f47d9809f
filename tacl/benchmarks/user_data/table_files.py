"""Reads a table from a file of any supported format, which is recognised by its content and not by its suffix.

Parquet, Feather, ARFF and LIBSVM columns keep their types. Workbooks are converted to CSV first, so that one piece of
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
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tacl.benchmarks.user_data.arff_text import is_arff, read_arff
from tacl.benchmarks.user_data.delimited_text import TableFile, column_key, read_delimited
from tacl.benchmarks.user_data.examples import check_size
from tacl.benchmarks.user_data.libsvm_text import is_libsvm, read_libsvm
from tacl.core import InputError, decode, listed
from tacl.core import pyarrow as pa
from tacl.core.lazy import python_calamine

# The bytes that each format starts with.
_ZIP_MAGIC = b"PK\x03\x04"
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_PARQUET_MAGIC = b"PAR1"
_FEATHER_MAGIC = b"ARROW1"
_OPENER_BY_MAGIC: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}

_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # .xlsx and .ods files are zip files with one of these
_HIDDEN_OR_FOLDER = re.compile(r"(^|/)(\.|__MACOSX)|/$")
_WORD_OUTSIDE_ASCII = re.compile(r"[A-Za-z]{0,10}[^\x00-\x7f][^\s,;|\"']{0,20}")
_ENCODING_HINT = "set `encoding`, such as cp1250, cp1251 or shift_jis"

_READ_ERRORS = (OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
_CHUNK_BYTES = 1 << 24
_HEADER_ROWS = 50  # of a sheet, in which its header is looked for
_BATCH_ROWS = 10_000
_BYTES_PER_CELL = 4  # as float32


class ReadOptions(NamedTuple):
    """What helps to read a table.

    Args:
        known_column: The name of a column that the table should have, which distinguishes the header from a title.
        decimal: The decimal mark, "point" or "comma", if the user has set it.
        encoding: The encoding of text, if the user has set it.
        may_lack_header: Whether the first row of delimited text may be data.
        expected_columns: The columns of the training data, of which a sparse file leaves out those that are all zero.
    """

    known_column: str
    decimal: str | None = None
    encoding: str | None = None
    may_lack_header: bool = False
    expected_columns: Sequence[str] = ()


def read_table_file(path: Path, options: ReadOptions) -> TableFile:
    """Read the table in a file, or in a folder of Parquet files.

    Raises:
        InputError: If the file is damaged, too large or not a table.
    """
    with _as_input_errors(path):
        if path.is_dir():
            return _read_parquet_folder(path)
        return _read_content(path, _decompressed_bytes(path), options)


def read_text_file(path: Path, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text of a file, which may be compressed, and a note if its encoding had to be assumed."""
    with _as_input_errors(path):
        return _decoded(_decompressed_bytes(path), encoding)


@contextmanager
def _as_input_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"Can't read {path}: {error}. Save it as UTF-8, or {_ENCODING_HINT}.") from None
    except (pa.ArrowException, python_calamine.CalamineError, *_READ_ERRORS) as error:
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


def _read_content(path: Path, content: bytes, options: ReadOptions) -> TableFile:
    """Recognise the format of `content`, and read the table in it."""
    if content.startswith(_ZIP_MAGIC):
        return _read_zip(path, content, options)
    if content.startswith(_XLS_MAGIC):
        return _read_workbook(path, content, options)
    if content.startswith(_PARQUET_MAGIC):
        return _read_columnar(path, pa.dataset.ParquetFileFormat().make_fragment(pa.py_buffer(content)))
    if content.startswith(_FEATHER_MAGIC):
        return _read_columnar(path, pa.dataset.IpcFileFormat().make_fragment(pa.py_buffer(content)))

    text, encoding_notes = _decoded(content, options.encoding)
    with_line_feeds = text.replace("\r\n", "\n").replace("\r", "\n")  # Delimited text has its own rules for these.
    if is_arff(with_line_feeds):
        file, form = read_arff(path, with_line_feeds), "ARFF"
    elif is_libsvm(with_line_feeds):
        file, form = read_libsvm(path, with_line_feeds, options.expected_columns), "LIBSVM"
    else:
        file = read_delimited(path, text, options.known_column, options.may_lack_header)
        form = f"text, separated by {file.separator}"
    return replace(file, notes=[f"Read as {form}.", *encoding_notes, *file.notes])


def _decoded(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text of a file, and a note if its encoding had to be assumed."""
    text, used = decode(content, encoding)
    word = None if encoding or used.startswith(("utf", "ascii")) else _WORD_OUTSIDE_ASCII.search(text)
    if word is None:
        return text, []
    return text, [
        f"The file is not Unicode, so {used} is assumed, which gives {word[0]!r}. If that is garbled, {_ENCODING_HINT}."
    ]


def _read_zip(path: Path, content: bytes, options: ReadOptions) -> TableFile:
    """Read a zip file that is a workbook, or that holds exactly one table."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(path, sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not _HIDDEN_OR_FOLDER.search(name)]
    if _WORKBOOK_MEMBERS.intersection(names):
        return _read_workbook(path, content, options)
    if len(names) != 1 or names[0].lower().endswith(".zip"):
        raise InputError(f"{path} must hold one table, but holds {listed(names) or 'nothing'}. Unpack it.")
    return _read_content(path, archive.read(names[0]), options)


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
    try:
        scanner = source.scanner(batch_size=_BATCH_ROWS, use_threads=False, batch_readahead=0)
    except TypeError:  # pandas raises it for its intervals, as from `cut`, in a Feather file.
        raise InputError(f"{path} has a column of a type that can't be read. Save that column as text.") from None
    check_size(path, _BYTES_PER_CELL * scanner.count_rows() * len(scanner.projected_schema))
    batches = []
    size = 0
    for batch in scanner.to_batches():
        size += batch.nbytes
        check_size(path, size)
        batches.append(batch)
    schema = scanner.projected_schema
    # pandas' categories and R's factors. In Parquet, only pandas' metadata shows those that are numbers.
    categories = {field.name for field in schema if pa.types.is_dictionary(field.type)}
    pandas_columns = (schema.pandas_metadata or {}).get("columns", [])
    categories |= {column["field_name"] for column in pandas_columns if column["pandas_type"] == "categorical"}
    return TableFile(path, pa.Table.from_batches(batches, schema), declared_labels=frozenset(categories))


def _read_workbook(path: Path, content: bytes, options: ReadOptions) -> TableFile:
    """Read a workbook's first visible sheet that has the known column, or else its first with any data."""
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == python_calamine.SheetTypeEnum.WorkSheet]
    filled = [sheet for sheet in sheets if book.get_sheet_by_name(sheet.name).height]
    visible = [sheet.name for sheet in filled if sheet.visible == python_calamine.SheetVisibleEnum.Visible]
    if not visible:
        raise InputError(f"{path} has no visible sheet with data. Fill one, or unhide the one to read.")

    def has_known_column(name: str) -> bool:
        rows = book.get_sheet_by_name(name).to_python(nrows=_HEADER_ROWS)
        # The first cell does not count towards the width, as a saved index has no heading.
        header = max(rows, key=lambda row: sum(cell != "" for cell in row[1:]))
        return column_key(options.known_column) in (column_key(str(cell)) for cell in header)

    chosen = next(filter(has_known_column, visible), visible[0])
    note = f"Read from sheet {chosen!r}."
    if others := [sheet.name for sheet in filled if sheet.name != chosen]:
        note += f" Not used: {listed([name if name in visible else f'{name} (hidden)' for name in others])}."
    source = path.with_name(f"{path.name}, sheet {chosen!r}") if others else path  # for messages
    file = _read_rows(source, book.get_sheet_by_name(chosen).to_python(skip_empty_area=False), options)
    return replace(file, notes=[note, *file.notes])


def _read_rows(path: Path, rows: Iterable[Sequence[Any]], options: ReadOptions) -> TableFile:
    """Read rows of Python values, by writing them as CSV and parsing that."""
    decimal_mark = "," if options.decimal == "comma" else "."

    def format_cell(cell: Any) -> Any:
        """Write a float with the decimal mark that it will be parsed with, so that it keeps its value."""
        if not isinstance(cell, float):
            return cell
        return int(cell) if cell.is_integer() else repr(cell).replace(".", decimal_mark)

    text = io.StringIO()
    csv.writer(text).writerows(map(format_cell, row) for row in rows)
    return read_delimited(path, text.getvalue(), options.known_column, options.may_lack_header)
