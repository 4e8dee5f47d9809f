"""The user's examples as read from their files, and the checks on files that all readers share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from tacl.core import InputError, Values

ProblemKind = Literal["regression", "classification"]

MAX_BYTES = 2_000_000_000
PATH_SETTINGS = ("path", "test_path", "labels_path")  # The settings that name the user's data files.

# The parts of a split that the user provides, and the names that a column, an array or a folder may use for them.
TRAIN, VALIDATION, TEST = range(3)
PART_BY_NAME = {
    "train": TRAIN,
    "training": TRAIN,
    "val": VALIDATION,
    "valid": VALIDATION,
    "validation": VALIDATION,
    "dev": VALIDATION,
    "test": TEST,
    "testing": TEST,
}


@dataclass(frozen=True)
class Examples:
    """The user's examples, before they are split or scaled.

    Args:
        x: The inputs, of shape `[examples, *input_shape]`. NaN marks a missing value, which is later filled with the
            training mean.
        y: The targets as numbers or text, of shape `[examples]` or `[examples, outputs]`.
        task: The task of each example as a number or text, if the data names its tasks.
        notes: Sentences on how the files were read, for the plan and the report.
        part: `TRAIN`, `VALIDATION` or `TEST` for each example, if the user provides the split.
        form: The reader's entries of `Dataset.raw_form`, which tell a saved learner how to read new rows.
        problem: "classification" or "regression", if the file declares the target's type.
        input_names: The column that each input comes from, for a table.
    """

    x: np.ndarray
    y: np.ndarray
    task: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    part: np.ndarray | None = None
    form: Values = field(default_factory=dict)
    problem: ProblemKind | None = None
    input_names: list[str] = field(default_factory=list)


def checked_path(path: str) -> Path:
    """Return `path` as a `Path`. Raise an `InputError` if the file is missing or too large."""
    if not Path(path).exists():
        raise InputError(f"There is no file {path}. In a search-space file, a path is relative to that file.")
    check_size(path, Path(path).stat().st_size)
    return Path(path)


def check_size(source: object, size: int) -> None:
    """Raise an `InputError` that names `source` if `size`, in bytes, is above the limit."""
    if size > MAX_BYTES:
        raise InputError(
            f"{source} unpacks to {size / 1e9:.1f} GB or more, and the limit is {MAX_BYTES / 1e9:g} GB. "
            "Use a subset of the data."
        )
