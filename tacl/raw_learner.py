"""Runs a learner that a sweep has saved on raw data, with the user's own columns, units and class names.

A sweep trains on encoded and scaled arrays. It saves how it prepared them with the learner, as a dict called the raw
form, which merges `Dataset.raw_form` and `Problem.last_task_form()`:

- "shape": the shape of one input.
- "classes": the original label of each class index. Empty for regression.
- "scales": the fill value, mean and spread of "x" (unless the inputs are indices) and of "y" (for regression).
- "outputs": (network output, class index) pairs, if a scenario has relabelled the classes.
- "source": how the last task rearranges the values of an input, or `None`.
- "columns", "decimal" and "not_missing", for a table: (name, one-hot categories or `None`) for each feature, and the
  settings for reading cells. "encoding" and "lacks_header" are there only if they apply.
- "images", for a folder of images: the size, and whether they are in colour.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tacl.benchmarks.user_data.delimited_text import TableFile, column_key
from tacl.benchmarks.user_data.examples import checked_path
from tacl.benchmarks.user_data.images import read_image
from tacl.benchmarks.user_data.scaling import apply_scale
from tacl.benchmarks.user_data.table_cells import TableCells, normalise_label
from tacl.benchmarks.user_data.table_files import ReadOptions, read_table_file
from tacl.core import InputError, Tensor, Values, listed, pyarrow
from tacl.learners.column_order import ColumnOrder, column_names


class _ScaledLearner(Protocol):
    """The methods of `tacl.Learner` that are used here. That class imports this module, so it can't be imported."""

    def predict(self, x: Any) -> Tensor: ...

    def observe(self, x: Any, y: Any) -> None: ...

    def recall(self, x: Any, y: Any) -> Callable[[Any], Tensor]: ...


class RawLearner:
    """A view of a `tacl.Learner` that takes unscaled rows, and predicts class names or values in the target's units.

    Get one as `learner.raw`, from a learner that a sweep has saved. In every method, `rows` can be:

    - An array of shape `[rows, *input_shape]`, like the data's `x`.
    - For a table: a file, a DataFrame, a pyarrow table or a mapping from column names to values. Columns are matched by
      name, and other columns are ignored. A missing value is filled with the training mean.
    - For a folder of images: a list of image files.

    If a scenario permuted or rotated the inputs, the last task's rearrangement is applied to `rows`.

    Args:
        learner: The learner, which works on scaled inputs.
        form: How the training data was encoded and scaled, as the module's docstring describes.
        columns: The learner's column order, for DataFrames that stand for arrays, whose columns had no names.

    Attributes:
        features: The names of a table's feature columns. Empty for other data.
        classes: The class that each network output stands for. Empty for regression.

    Examples:
        With a learner that a sweep has trained on a table with the features `wind` and `kind`:

            raw = tacl.Learner.load(path).raw
            raw.predict({"wind": [3.5, 12.0], "kind": ["a", "b"]})
            raw.observe(frame, frame["power"])
    """

    def __init__(self, learner: _ScaledLearner, form: Values, columns: ColumnOrder) -> None:
        self._columns = columns
        self._learner = learner
        self._form = form
        self._scales = form["scales"]
        self.features: list[str] = [name for name, _ in form.get("columns", [])]
        self.classes: list[Any] = form["classes"]
        if form["outputs"]:
            self.classes = [form["classes"][index] for _, index in form["outputs"]]

    def predict(self, rows: Any) -> np.ndarray:
        """Predict the targets of `rows`, on the task that the last observed batch came from.

        Args:
            rows: The unscaled inputs, in one of the forms that `RawLearner` lists.

        Returns:
            Class names of shape `[rows]`, or values in the target's units: `[rows]` for one output, and
            `[rows, outputs]` for several.

        Raises:
            InputError: If `rows` doesn't match the training data.
        """
        return self._decode_outputs(self._learner.predict(self._encode_inputs(rows)))

    def observe(self, rows: Any, y: Any) -> None:
        """Learn from one batch. This updates the underlying learner, as `Learner.observe` does.

        Args:
            rows: The unscaled inputs, in one of the forms that `RawLearner` lists.
            y: The class name or the unscaled target of each row.

        Raises:
            InputError: If `rows` doesn't match the training data, or `y` holds an unknown class.
        """
        self._learner.observe(self._encode_inputs(rows), self._encode_targets(y))

    def recall(self, rows: Any, y: Any) -> Callable[[Any], np.ndarray]:
        """Return a predictor for the task that the given examples come from. The learner is left unchanged.

        Args:
            rows: The unscaled inputs of the context batch, in one of the forms that `RawLearner` lists.
            y: The class name or the unscaled target of each row.

        Returns:
            A function with the argument and the result of `predict`.
        """
        predict_scaled = self._learner.recall(self._encode_inputs(rows), self._encode_targets(y))

        def predict(rows: Any) -> np.ndarray:
            return self._decode_outputs(predict_scaled(self._encode_inputs(rows)))

        return predict

    def _encode_inputs(self, rows: Any) -> np.ndarray:
        """Convert `rows` to the scaled and rearranged inputs that the network was trained on."""
        given = rows
        is_table = isinstance(rows, str | os.PathLike | Mapping) or hasattr(rows, "columns")
        if self.features and is_table:
            rows = self._read_features(rows)
        elif is_table:
            rows = self._columns.arranged("rows", rows)
        elif "images" in self._form and all(isinstance(row, str | os.PathLike) for row in rows):
            size, color = self._form["images"]
            rows = [read_image(Path(row), size, color) for row in rows]

        shape = tuple(self._form["shape"])
        try:
            x = _with_row_shape(np.asarray(rows, np.float64), shape)
        except (ValueError, TypeError) as error:
            hint = f" Give a table with the columns {listed(self.features)}." if self.features else ""
            raise InputError(f"Each row must be numbers of shape {shape}: {error}.{hint}") from None
        self._columns.remember("rows", given)

        x = apply_scale(x, self._scales["x"]) if "x" in self._scales else x.astype(int)
        if source := self._form["source"]:
            x = x.reshape(len(x), -1)[:, source].reshape(x.shape)
        return x

    def _read_features(self, rows: Any) -> np.ndarray:
        """Read the feature columns of a table, in a file or in memory, as numbers of shape `[rows, inputs]`."""
        decimal = self._form["decimal"]
        if isinstance(rows, str | os.PathLike):
            encoding, lacks_header = self._form.get("encoding"), self._form.get("lacks_header", False)
            options = ReadOptions(self.features[0], decimal, encoding, lacks_header, self.features)
            file = read_table_file(checked_path(os.fspath(rows)), options)
        else:
            file = TableFile("The rows", self._to_arrow(rows), keeps_blank_rows=True)
        cells = TableCells([file], decimal, self._form["not_missing"])
        categories_by_key = {cells.key(name): categories for name, categories in self._form["columns"]}
        cells.infer_decimal_mark([key for key, categories in categories_by_key.items() if categories is None])
        features = [
            cells.numeric_feature(key) if categories is None else cells.one_hot_feature(key, categories)
            for key, categories in categories_by_key.items()
        ]
        return np.hstack([feature.values for feature in features])

    def _to_arrow(self, rows: Any) -> pyarrow.Table:
        """Copy the feature columns of an in-memory table into a pyarrow table. A scalar counts as one row."""
        feature_keys = {column_key(name) for name in self.features}
        names = [name for name in column_names(rows) or rows if column_key(str(name)) in feature_keys]
        if not names:
            # A table needs a column. This name appears in the error that the caller raises for the first feature.
            return pyarrow.table({"none of the features": [None]})
        try:
            columns = {}
            for name in names:
                values = np.atleast_1d(np.asarray(rows[name], object))
                columns[str(name)] = pyarrow.array(values, from_pandas=True)
            return pyarrow.table(columns)
        except pyarrow.ArrowException as error:
            raise InputError(
                f"Each of the columns {listed(self.features)} must hold values of one type: {error}"
            ) from None

    def _encode_targets(self, y: Any) -> np.ndarray:
        """Convert class names to network outputs, or standardise regression targets."""
        if not self.classes:
            values = np.asarray(self._columns.arranged("targets", y))
            self._columns.remember("targets", y)
            return apply_scale(values.astype(np.float64).reshape(len(values), -1), self._scales["y"])

        output_by_label = {normalise_label(str(name)): output for output, name in enumerate(self.classes)}
        for boolean, number in (("false", "0"), ("true", "1")):  # a boolean target is read as 0 and 1
            if number in output_by_label:
                output_by_label[boolean] = output_by_label[number]
        labels = [normalise_label(str(value)) for value in np.asarray(y).ravel().tolist()]
        for label in labels:
            if label not in output_by_label:
                names = [str(name) for name in self.classes]
                raise InputError(f"y holds {label!r}. The learner's classes are {listed(names)}.")
        return np.array([output_by_label[label] for label in labels])

    def _decode_outputs(self, outputs: Tensor) -> np.ndarray:
        """Convert logits to class names, or standardised predictions to the target's units."""
        array = outputs.double().numpy(force=True)
        if self.classes:
            return np.take(np.array(self.classes), np.asarray(array.argmax(1), int))
        scale = self._scales["y"]
        values: np.ndarray = array * scale["spread"] + scale["mean"]
        return values[:, 0] if values.shape[1] == 1 else values


def _with_row_shape(rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Reshape flat rows, or rows that differ from `shape` by dimensions of length 1. Any other would be scrambled."""
    given = [length for length in rows.shape[1:] if length != 1]
    if len(given) > 1 and given != [length for length in shape if length != 1]:
        raise ValueError(f"these have shape {rows.shape[1:]}. For images, put the channels first")
    return rows.reshape(len(rows), *shape)
