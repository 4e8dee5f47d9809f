"""Matches the columns of DataFrames by name, since a network takes its inputs by position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tacl.core import InputError, listed


def column_names(table: Any) -> list[Any] | None:
    """Return the column names of a pandas or polars DataFrame or a pyarrow table, and None for anything else."""
    names = getattr(table, "column_names", getattr(table, "columns", None))
    return None if names is None else list(names)


class ColumnOrder:
    """The columns of the first table that a learner has accepted as `x`, and as `y`.

    Args:
        names: For "x" and "y", the names from a saved learner.

    Attributes:
        names: For "x" and "y", the names of the columns in the order that the network takes them, once known.
    """

    def __init__(self, names: dict[str, list[str]] | None = None) -> None:
        self.names = dict(names or {})

    def arranged(self, argument: str, value: Any) -> Any:
        """Return a table as an array with its columns in the known order. Anything else comes back as it is.

        Raises:
            InputError: If the table has other columns than the known ones.
        """
        given, known = _texts(column_names(value)), self.names.get(argument)
        if given is None or known is None or given == known or len(given) == len(known) == 1:
            return value
        if sorted(given) != sorted(known) or len(set(given)) < len(given):
            raise InputError(
                f"{argument} has the columns {listed(given)}, but earlier batches had {listed(known)}. Give the same "
                "columns, each once and in any order, or an array with them in that order."
            )
        return np.asarray(value)[:, [given.index(name) for name in known]]

    def remember(self, argument: str, value: Any) -> None:
        """Take the order from `value`, if it is the first table for that argument."""
        if (names := _texts(column_names(value))) is not None:
            self.names.setdefault(argument, names)


def _texts(names: Sequence[Any] | None) -> list[str] | None:
    return None if names is None else [str(name) for name in names]
