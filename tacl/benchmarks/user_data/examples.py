"""A user's examples as they were read, before they are split or scaled."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tacl.core import InputError

MAX_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Examples:
    """`y` and `task` hold numbers or text. NaN in `x` is a gap, to be filled with the training mean."""

    x: np.ndarray
    y: np.ndarray
    task: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


def existing_file(path: str) -> Path:
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. A path is relative to the search-space file.")
    refuse_if_too_large(path, Path(path).stat().st_size)
    return Path(path)


def refuse_if_too_large(path: object, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB. Use a part of it."
        )
