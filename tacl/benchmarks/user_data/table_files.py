"""A table's file as named columns, whatever its format. The cells of text and of workbooks stay text."""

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
from tacl.benchmarks.user_data.examples import refuse_if_too_large
from tacl.core import InputError, decode, listed
from tacl.core import pyarrow as pa
from tacl.core.lazy import arff, python_calamine

_UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (OSError, EOFError, UnicodeError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
_BYTES_AT_ONCE = 1 << 24


class _Reading(NamedTuple):
    path: Path
    known_column: str
    decimal: str | None


def read_table_file(path: Path, known_column: str, decimal: str | None) -> TableFile:
    """`known_column` tells the header from a title. `decimal` is the mark that the user has named."""
    try:
        return _parquet_folder(path) if path.is_dir() else _read(_unpacked(path), _Reading(path, known_column, decimal))
    except (pa.ArrowException, python_calamine.CalamineError, arff.ArffException, *_DAMAGE) as error:
        raise InputError(f"Can't read {path}: {error}. Save it again, as CSV or Parquet.") from None


def _unpacked(path: Path) -> bytes:
    content = path.read_bytes()
    if unpack := next((unpack for magic, unpack in _UNPACKERS.items() if content.startswith(magic)), None):
        with unpack(path) as file:  # these formats don't state their size, so it is counted before anything is kept
            while file.read(_BYTES_AT_ONCE):
                refuse_if_too_large(path, file.tell())
            file.seek(0)
            return bytes(file.read())
    return content


def _read(content: bytes, reading: _Reading) -> TableFile:
    path = reading.path
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        refuse_if_too_large(path, sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", name)]
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return _workbook(content, reading)
        if len(names) != 1 or names[0].lower().endswith(".zip"):
            raise InputError(f"{path} must hold one table, but holds {listed(names) or 'nothing'}. Unpack it.")
        return _read(archive.read(names[0]), reading)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        return _workbook(content, reading)
    if content.startswith((b"PAR1", b"ARROW1")):
        kind = pa.dataset.ParquetFileFormat() if content.startswith(b"PAR1") else pa.dataset.IpcFileFormat()
        return _columnar(path, kind.make_fragment(pa.py_buffer(content)))
    text, encoding = decode(content)
    if re.match(r"(\s*%.*\n)*\s*@relation", text[:100_000], re.IGNORECASE):
        return _of_rows(_arff_rows(text), reading, "Read as ARFF.")
    file = read_delimited(path, text, reading.known_column)
    return replace(file, notes=[f"Read as {encoding}, separated by {file.separator}.", *file.notes])


def _parquet_folder(path: Path) -> TableFile:
    dataset = pa.dataset.dataset(path, format="parquet", partitioning="hive")
    if not dataset.files:
        raise InputError(f"{path} is a folder with no Parquet files. Name a file.")
    keys = frozenset(dataset.schema.names) - set(next(dataset.get_fragments()).physical_schema.names)
    note = f"Read from {len(dataset.files):,} Parquet files, in the order of their names."
    return replace(_columnar(path, dataset), notes=[note], from_folder_names=keys)


def _columnar(path: Path, source: Any) -> TableFile:
    scanner, batches, size = source.scanner(batch_size=10_000, use_threads=False, batch_readahead=0), [], 0
    refuse_if_too_large(path, 4 * scanner.count_rows() * len(scanner.projected_schema))
    for batch in scanner.to_batches():
        refuse_if_too_large(path, size := size + batch.nbytes)
        batches.append(batch)
    return TableFile(path, pa.Table.from_batches(batches, scanner.projected_schema), 1, None, [])


def _workbook(content: bytes, reading: _Reading) -> TableFile:
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    first, *others = [name for name in book.sheet_names if book.get_sheet_by_name(name).height] or book.sheet_names
    note = f"Read from sheet {first!r}." + f" Not used: {listed(others)}." * bool(others)
    return _of_rows(book.get_sheet_by_name(first).to_python(skip_empty_area=False), reading, note)


def _arff_rows(text: str) -> list[list[Any]]:
    """Unlike Weka, liac-arff takes no tabs, dates or commas at a row's end, and cuts an integer's decimals."""
    text = re.sub(r"(?im)^[ \t]*(@relation|@attribute)[ \t]+", r"\1 ", re.sub(r"(?m),[ \t]*(?=\r?$)", "", text))
    for kind, read_as in {"date": "string", "integer": "numeric"}.items():
        text = re.sub(rf"""(?im)^(@attribute ('.*?'|".*?"|\S+)[ \t]+){kind}\b.*""", rf"\1{read_as}", text)
    try:
        table = arff.loads(text)
    except ValueError as error:
        raise csv.Error(error) from None
    return [[name for name, _ in table["attributes"]], *table["data"]]


def _of_rows(rows: Iterable[Sequence[Any]], reading: _Reading, note: str) -> TableFile:
    def written(cell: Any) -> Any:
        if not isinstance(cell, float):
            return cell
        return int(cell) if cell.is_integer() else repr(cell).replace(".", "," if reading.decimal == "comma" else ".")

    csv.writer(text := io.StringIO()).writerows(map(written, row) for row in rows)
    file = read_delimited(reading.path, text.getvalue(), reading.known_column)
    return replace(file, notes=[note, *file.notes])
