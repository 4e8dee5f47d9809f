"""Parses the sparse format of LIBSVM and SVMlight, whose rows look like `-1 3:0.5 7:1`, into a table."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tacl.benchmarks.user_data.delimited_text import TableFile
from tacl.benchmarks.user_data.examples import check_size
from tacl.core import InputError, listed
from tacl.core import pyarrow as pa
from tacl.core.lazy import sklearn

_FIRST_ROW_WITH_A_FEATURE = re.compile(r"(?m)^[ \t]*(?!#)\S+[ \t]+[^#\s].*")
_ROW = re.compile(r"\s*[-+\d.,eE]+(\s+(qid|\d+):[-+\d.eE]+)+\s*(#.*)?")
_BYTES_PER_CELL = 8


def is_libsvm(text: str) -> bool:
    """Return whether the text starts with a number, and its first row of several cells has `index:value` pairs."""
    row = _FIRST_ROW_WITH_A_FEATURE.search(text)
    return re.match(r"\s*[-+\d#]", text) is not None and row is not None and _ROW.fullmatch(row[0]) is not None


def read_libsvm(path: Path, text: str, expected_columns: Sequence[str]) -> TableFile:
    """Parse LIBSVM text into the column `label`, and a column such as `x7` for each index that occurs.

    Args:
        path: The file that the text came from, for messages.
        text: The decoded content.
        expected_columns: The columns of the training data. One whose index never occurs here holds zeros.
    """
    try:
        # With `zero_based`, an index means the same in every file, whichever number the files start from.
        sparse, labels = sklearn.datasets.load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        hint = "Write each row as one label and then index:value pairs, in ascending order."
        raise InputError(f"Can't read {path} as LIBSVM: {str(error).rstrip('.')}. {hint}") from None
    indices, positions = np.unique(sparse.indices, return_inverse=True)
    check_size(path, _BYTES_PER_CELL * len(labels) * len(indices))
    dense = np.zeros((len(indices), len(labels)))
    dense[positions, sparse.tocoo().row] = sparse.data
    columns = {f"x{index}": column for index, column in zip(indices, dense, strict=True)}
    expected = [name for name in expected_columns if re.fullmatch(r"x\d+", name)]
    absent = {name: np.zeros(len(labels)) for name in expected if name not in columns}
    notes = []
    if expected and (unknown := sorted(columns.keys() - set(expected))):
        notes.append(
            f"Warning: {path.name} has features that the training data lacks, which are left out: {listed(unknown)}. "
            "Both files must count their indices from the same number."
        )
    return TableFile(path, pa.table(columns | absent | {"label": labels}), notes=notes)
