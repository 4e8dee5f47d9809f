"""Parses Weka's ARFF format into a table, with the types that the file declares.

liac-arff reads the rows. Its patterns for the header reject much that Weka writes, and take exponential time to do so,
so it gets a plain form of the header.
"""

from __future__ import annotations

import re
from pathlib import Path

from tacl.benchmarks.user_data.delimited_text import TableFile
from tacl.core import InputError
from tacl.core import pyarrow as pa
from tacl.core.lazy import arff

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_COMMENT_OR_QUOTED = re.compile(rf"%.*|({_QUOTED})")
_TOKEN = re.compile(rf"{_QUOTED}|[{{}}]|[^\s,{{}}]+")
_NUMERIC_TYPES = ("numeric", "real", "integer")  # Weka allows decimals in all three.
_TEXT_TYPES = ("string", "date")
_ROW_HINT = "Give each row one value of the declared type for each attribute, and no weight."


def is_arff(text: str) -> bool:
    """Return whether the first line that is neither blank nor a comment declares a relation."""
    first_line = re.search(r"(?m)^[ \t]*([^%\s].*)", text)
    return first_line is not None and first_line[1].lower().startswith("@relation")


def read_arff(path: Path, text: str) -> TableFile:
    """Parse an ARFF file, dense or sparse.

    Raises:
        InputError: If a declaration is invalid, or a row does not fit the declarations.
    """
    # Every line keeps its place, so that liac-arff's errors have the right line numbers.
    lines = [line.strip().removesuffix(",") for line in _COMMENT_OR_QUOTED.sub(r"\1", text).split("\n")]
    names = []
    for index, line in enumerate(lines):
        keyword, *tokens = _TOKEN.findall(line) or [""]
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute":
            lines[index] = f"@attribute column{index} {_plain_type(tokens[1:], f'{path}, line {index + 1}')}"
            names.append(_unquoted(tokens[0]))
        else:
            lines[index] = "@relation table" if keyword.lower() == "@relation" else "%"
    for index, line in enumerate(lines):
        if line and line[0] not in "@%{" and "," not in line:  # Weka also takes spaces or tabs between cells.
            lines[index] = ",".join(_TOKEN.findall(line))
    try:
        parsed = arff.load(lines)
    except arff.ArffException as error:
        problem = error.message.replace("%d", str(error.line), 1)  # Its own `str` fails on a row with a percent sign.
        raise InputError(f"Can't read {path}: {problem} {_ROW_HINT}") from None
    except ValueError as error:
        raise InputError(f"Can't read {path}: {error}. {_ROW_HINT}") from None

    types = [declared for _, declared in parsed["attributes"]]
    columns = [
        pa.array([row[index] for row in parsed["data"]], pa.float64() if declared == "NUMERIC" else pa.string())
        for index, declared in enumerate(types)
    ]
    return TableFile(
        path,
        pa.table(columns, names=names),
        declared_labels=frozenset(name for name, kind in zip(names, types, strict=True) if isinstance(kind, list)),
        declared_numbers=frozenset(name for name, kind in zip(names, types, strict=True) if kind == "NUMERIC"),
    )


def _plain_type(tokens: list[str], where: str) -> str:
    """Return an attribute's type as liac-arff takes it, given the tokens after the attribute's name."""
    first = tokens[0].lower().partition("[")[0] if tokens else ""  # KEEL appends a range, as in real[0, 1].
    if first in _NUMERIC_TYPES:
        return "numeric"
    if first in _TEXT_TYPES:
        return "string"
    values = tokens[1:-1]
    if first == "{" and tokens[-1] == "}" and values:
        return "{" + ", ".join(values) + "}"
    raise InputError(f"{where}: give the attribute a name and one of the types numeric, string, date or {{a, b}}.")


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if re.fullmatch(_QUOTED, token) else token
