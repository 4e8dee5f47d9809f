"""A user's examples as they were read, before they are split or scaled."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tacl.core import InputError, Values

MAX_BYTES = 2_000_000_000
TRAIN, VALIDATION, TEST = range(3)
PARTS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
PARTS |= dict.fromkeys(["val", "valid", "validation", "dev"], VALIDATION)


@dataclass(frozen=True)
class Examples:
    """`y` and `task` hold numbers or text. NaN in `x` is a gap, to be filled with the training mean.

    `part` is the user's own split, if there is one. `form` tells a saved learner how to read further rows.
    """

    x: np.ndarray
    y: np.ndarray
    task: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    part: np.ndarray | None = None
    form: Values = field(default_factory=dict)


def existing(path: str) -> Path:
    if not Path(path).exists():
        raise InputError(f"There is no file {path}. In a search-space file, a path is relative to that file.")
    refuse_if_too_large(path, Path(path).stat().st_size)
    return Path(path)


def refuse_if_too_large(path: object, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} unpacks to {size / 1e9:.1f} GB or more, and the limit is {MAX_BYTES / 1e9:g} GB. Use a part of it."
        )
