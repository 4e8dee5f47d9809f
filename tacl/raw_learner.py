"""A sweep's winner on rows as the user has them: with their own columns, units and names of classes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tacl.benchmarks.user_data import images, preparation
from tacl.benchmarks.user_data.delimited_text import TableFile, plain_name
from tacl.benchmarks.user_data.examples import existing
from tacl.benchmarks.user_data.table_cells import TableCells, as_label
from tacl.benchmarks.user_data.table_files import read_table_file
from tacl.core import InputError, Tensor, Values, listed, pyarrow


class _OnScaledInputs(Protocol):
    def predict(self, x: Any) -> Tensor: ...

    def observe(self, x: Any, y: Any) -> None: ...

    def recall(self, x: Any, y: Any) -> Callable[[Any], Tensor]: ...


class RawLearner:
    """`rows` is an array like the data's x. For a table it may also be a file, a DataFrame or a mapping of columns,
    which go by their names, and for images a list of files.
    """

    def __init__(self, learner: _OnScaledInputs, form: Values) -> None:
        self._learner, self._form, self._scales = learner, form, form["scales"]
        self.features: list[str] = [name for name, _ in form.get("columns", [])]
        self.classes: list[Any] = [form["classes"][index] for _, index in form["outputs"]] or form["classes"]

    def predict(self, rows: Any) -> np.ndarray:
        """Classes by their names, or values in the target's units."""
        return self._answers(self._learner.predict(self._x(rows)))

    def observe(self, rows: Any, y: Any) -> None:
        self._learner.observe(self._x(rows), self._y(y))

    def recall(self, rows: Any, y: Any) -> Callable[[Any], np.ndarray]:
        predict = self._learner.recall(self._x(rows), self._y(y))
        return lambda rows: self._answers(predict(self._x(rows)))

    def _x(self, rows: Any) -> np.ndarray:
        shape = tuple(self._form["shape"])
        if self.features and (isinstance(rows, str | os.PathLike | Mapping) or hasattr(rows, "columns")):
            rows = self._by_column(rows)
        elif "images" in self._form and all(isinstance(row, str | os.PathLike) for row in rows):
            rows = [images.pixels(Path(row), *self._form["images"]) for row in rows]
        try:
            x = np.asarray(rows, np.float64).reshape(len(rows), *shape)
        except (ValueError, TypeError) as error:
            named = f" Give a table with the columns {listed(self.features)}." * bool(self.features)
            raise InputError(f"Each row must be numbers of shape {shape}: {error}.{named}") from None
        x = preparation.scaled(x, self._scales["x"]) if "x" in self._scales else x.astype(int)
        return x.reshape(len(x), -1)[:, source].reshape(x.shape) if (source := self._form["source"]) else x

    def _by_column(self, rows: Any) -> np.ndarray:
        if isinstance(rows, str | os.PathLike):
            file = read_table_file(existing(os.fspath(rows)), self.features[0], self._form["decimal"])
        else:
            file = TableFile("The rows", self._table_of(rows), 1, None, [], keeps_blank_rows=True)
        cells = TableCells([file], self._form["decimal"], self._form["not_missing"])
        columns = {cells.key(name): levels for name, levels in self._form["columns"]}
        cells.settle_decimal_mark([key for key, levels in columns.items() if levels is None])
        return np.hstack(
            [cells.feature(k) if levels is None else cells.one_hot(k, levels)[0] for k, levels in columns.items()]
        )

    def _table_of(self, rows: Any) -> pyarrow.Table:
        wanted = set(map(plain_name, self.features))
        names = [
            name
            for name in getattr(rows, "column_names", getattr(rows, "columns", rows))
            if plain_name(str(name)) in wanted
        ]
        try:
            columns = {
                str(name): pyarrow.array(np.atleast_1d(np.asarray(rows[name], object)), from_pandas=True)
                for name in names
            }
            return pyarrow.table(columns or {"none of the features": [None]})
        except pyarrow.ArrowException as error:
            raise InputError(
                f"Each of the columns {listed(self.features)} must hold one kind of value: {error}"
            ) from None

    def _y(self, y: Any) -> np.ndarray:
        values = np.asarray(y)
        if not self.classes:
            return preparation.scaled(values.astype(np.float64).reshape(len(values), -1), self._scales["y"])
        labels = {as_label(str(name)): label for label, name in enumerate(self.classes)}
        labels |= {word: labels[bit] for word, bit in {"false": "0", "true": "1"}.items() if bit in labels}
        given = [as_label(str(value)) for value in values.ravel().tolist()]
        if others := [value for value in given if value not in labels]:
            raise InputError(
                f"y holds {others[0]!r}. The learner's classes are {listed(list(map(str, self.classes)))}."
            )
        return np.array([labels[value] for value in given])

    def _answers(self, outputs: Tensor) -> np.ndarray:
        found = outputs.double().numpy(force=True)
        if self.classes:
            return np.take(np.array(self.classes), np.asarray(found.argmax(1), int))
        values: np.ndarray = found * self._scales["y"]["spread"] + self._scales["y"]["mean"]
        return values[:, 0] if values.shape[1] == 1 else values
