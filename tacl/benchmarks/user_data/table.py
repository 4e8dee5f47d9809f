"""The benchmark on the user's table, whose columns become the features, the target, the tasks and the split."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NoReturn

import numpy as np

from tacl.benchmarks.user_data.base import UserDataBenchmark
from tacl.benchmarks.user_data.delimited_text import TableFile
from tacl.benchmarks.user_data.examples import PART_BY_NAME, TEST, TRAIN, Examples, ProblemKind, checked_path
from tacl.benchmarks.user_data.labels_file import with_labels
from tacl.benchmarks.user_data.table_cells import Column, DecimalMark, Feature, TableCells
from tacl.benchmarks.user_data.table_files import ReadOptions, read_table_file
from tacl.core import InputError, SettingError, Values, counted, listed

_ID_NAME = re.compile(r"(?i:(?<![a-z])(id|index|key|number)$)|[a-z]I[dD]$")  # such as "row_id" or "userId"
_MIN_ROWS_FOR_ID_WARNING = 20
_MIN_TERMS_IN_TOTAL = 3  # with fewer, a value equals the sum above it too often by chance
_LISTED_FEATURES = 20
_NAME_OF_LABELS = "label"  # of the column from `labels_path`


@dataclass(frozen=True)
class Table(UserDataBenchmark):
    """A benchmark on a table with one example per row (`name: table`).

    The file can be delimited text such as CSV with a header row, ARFF, LIBSVM, an Excel workbook, Feather, Parquet or
    a folder of Parquet files. It may be compressed with gzip, bzip2, xz or zip. Column names match whatever their
    letter case and spaces. A column that the file declares to be categories is one-hot encoded, or gives the classes.

    Every column is a feature, except the target, the task, the split, a saved index and those in `ignore`. The other
    settings are documented on the base class, `tacl.benchmarks.user_data.base.UserDataBenchmark`.

    Args:
        target: The column to predict. In a LIBSVM file it is "label". With `labels_path` it can be left out.
        task: The column that names each row's task. The learner never sees it.
        ignore: The columns to leave out.
        categorical: The columns that hold labels. Such a feature is one-hot encoded, and such a target is read as text.
        missing: What to do about a missing value. "error" raises an error, "drop" drops the row, and "mean" fills in a
            feature with its training mean.
        decimal: The decimal mark, "point" or "comma". If it is set, the other mark may separate thousands. By default
            it is inferred, and thousands separators are an error.
        not_missing: Labels such as "NA" that are real values, and don't mark a missing one.
        test_path: A second file with the same columns, which holds the test rows.
        split: The column that says "train", "val" or "test" for each row. It can't be combined with `test_path`.
        labels_path: A text file with the target of each row on a line of its own. The table then needs no header.
        encoding: The encoding of text files, such as "cp1251". By default it is Unicode, or else Windows-1252.

    Examples:
        >>> import tempfile
        >>> from pathlib import Path
        >>> rows = [f"{site},{i},{i / 4}" for site in ("north", "south") for i in range(10)]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     with open(f"{folder}/data.csv", "w") as file:
        ...         for line in ["site,wind,power", *rows]:
        ...             print(line, file=file)
        ...     benchmark = Table(file.name, target="power", task="site")
        ...     dataset = benchmark.load(Path(folder))
        >>> problem = benchmark.build(seed=0, split="test", data=dataset.test)
        >>> problem.loss, [task.train.x.shape for task in problem.tasks]
        ('mse', [torch.Size([8, 1]), torch.Size([8, 1])])
    """

    target: str | None = field(default=None, kw_only=True)
    task: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing: Literal["error", "mean", "drop"] = "error"
    decimal: DecimalMark | None = None
    not_missing: tuple[str, ...] = ()
    test_path: str | None = None
    split: str | None = None
    labels_path: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test_path and self.split:
            raise SettingError("split", "says which rows are test data, and so does `test_path`. Remove one.")
        if self.test_path and self.labels_path:
            raise SettingError("labels_path", "has no labels for `test_path`. Put the target into both tables instead.")
        if self.target is None and not self.labels_path:
            raise SettingError("target", "is missing. Name the column to predict, or set `labels_path`.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            problem = f"{self.encoding!r} is unknown. Use one of Python's names, such as cp1250, cp1251 or shift_jis."
            raise SettingError("encoding", problem) from None

    def read(self) -> Examples:
        """Read the table's rows as examples, without splitting or scaling them.

        Raises:
            InputError: If the file is unreadable, a column is unknown, or a cell can't be converted.
        """
        cells = TableCells(self._read_files(), self.decimal, self.not_missing)
        features, role_columns = self._read_columns(cells)
        _reject_totals_row(cells, features)
        is_usable = self._usable_rows(cells, features, role_columns)
        cells.notes.append(_features_note(cells, features))
        cells.notes.extend(_id_warnings(cells, features, is_usable))

        x = np.concatenate([feature.values for feature in features.values()], axis=1, dtype=np.float64)
        target_key = cells.key(self._target_name)
        y = role_columns[target_key].values
        task = role_columns[cells.key(self.task)].values[is_usable] if self.task else None
        part = self._user_parts(cells, is_usable)
        form: Values = {
            "columns": [[cells.names[key], feature.categories] for key, feature in features.items()],
            "decimal": self.decimal,
            "not_missing": list(self.not_missing),
        }
        if self.encoding:
            form["encoding"] = self.encoding
        if cells.files[0].lacks_header:
            form["lacks_header"] = True
        input_names = [cells.names[key] for key, feature in features.items() for _ in feature.values.T]
        problem = _declared_problem(cells, target_key, y)
        return Examples(x[is_usable], y[is_usable], task, cells.notes, part, form, problem, input_names)

    @property
    def _target_name(self) -> str:
        return _NAME_OF_LABELS if self.target is None else self.target

    def _read_files(self) -> list[TableFile]:
        """Read the file at `path`, with any labels from a file of their own, and then any file of test rows."""
        options = ReadOptions(self._target_name, self.decimal, self.encoding, may_lack_header=bool(self.labels_path))
        file = read_table_file(checked_path(self.path), options)
        if self.labels_path:
            file = with_labels(file, checked_path(self.labels_path), options)
        if not self.test_path:
            return [file]
        options = options._replace(expected_columns=file.table.column_names)
        return [file, read_table_file(checked_path(self.test_path), options)]

    def _read_columns(self, cells: TableCells) -> tuple[dict[str, Feature], dict[str, Column]]:
        """Convert the columns that are used. Return the features, and the columns with a role: task, split, target."""
        target_key = cells.key(self._target_name)
        task_and_split_keys = [cells.key(name) for name in (self.task, self.split) if name]
        role_keys = [target_key, *task_and_split_keys]
        ignored = {cells.key(name) for name in self.ignore}
        categorical = {cells.key(name) for name in self.categorical}
        skipped = cells.non_features.keys() - {*role_keys, *ignored, *categorical}
        for key in sorted(skipped):
            cells.notes.append(f"Column {cells.names[key]!r} is {cells.non_features[key]}, and is left out.")
        excluded = {*role_keys, *ignored, *skipped}
        feature_keys = [key for key in cells.columns if key not in excluded]
        if len(set(role_keys)) < len(role_keys) or not feature_keys:
            raise InputError(
                f"{self.path} needs a target and at least one other column as a feature, "
                "and `target`, `task` and `split` must be different columns."
            )

        categorical |= cells.declared_labels.intersection(feature_keys)
        cells.infer_decimal_mark([key for key in (*feature_keys, target_key) if key not in categorical])
        features = {
            key: cells.one_hot_feature(key) if key in categorical else cells.numeric_feature(key)
            for key in feature_keys
        }
        role_columns = {key: cells.labels(key) for key in task_and_split_keys}
        role_columns[target_key] = cells.labels(target_key) if target_key in categorical else cells.target(target_key)
        return features, role_columns

    def _usable_rows(
        self, cells: TableCells, features: dict[str, Feature], role_columns: dict[str, Column]
    ) -> np.ndarray:
        """Apply the `missing` setting, add notes on its effect, and return a mask of the rows to use."""
        missing_features = {key: np.isnan(feature.values).any(1) for key, feature in features.items()}
        unfillable = {key: column.is_missing for key, column in role_columns.items()}
        if self.missing != "mean":
            unfillable |= missing_features
        incomplete_keys = [key for key, is_missing in unfillable.items() if is_missing.any()]
        if incomplete_keys and self.missing != "drop":
            key = incomplete_keys[0]
            _reject_missing_value(cells, key, unfillable[key], is_feature=key in features)

        is_usable: np.ndarray = ~np.logical_or.reduce(list(unfillable.values()))
        if not is_usable.any():
            raise InputError(f"Every row of {self.path} has an empty cell. Set `missing: mean`, or `ignore` a column.")
        note = f"{counted(len(is_usable), 'row')} read"
        if incomplete_keys:
            names = [cells.names[key] for key in incomplete_keys]
            note += f", and {int((~is_usable).sum()):,} dropped for a missing value in {listed(names)}"
        cells.notes.append(f"{note}.")
        filled = sum(int(is_missing.sum()) for is_missing in missing_features.values())
        if self.missing == "mean" and filled:
            cells.notes.append(f"{counted(filled, 'empty cell')} filled with the column's training mean.")
        return is_usable

    def _user_parts(self, cells: TableCells, is_usable: np.ndarray) -> np.ndarray | None:
        """Return the part of the user's split that each usable row is in, or `None` if they provide no split."""
        if self.test_path:
            is_from_test_file = cells.file_of_row[is_usable] > 0
            return np.where(is_from_test_file, TEST, TRAIN)
        if not self.split:
            return None
        key = cells.key(self.split)
        names = np.char.lower(cells.labels(key).values)
        is_invalid = is_usable & ~np.isin(names, list(PART_BY_NAME))
        if is_invalid.any():
            cells.fail(key, is_invalid, "is not a part of a split. Write train, val or test")
        return np.array([PART_BY_NAME[name] for name in names[is_usable]])


def _declared_problem(cells: TableCells, target_key: str, y: np.ndarray) -> ProblemKind | None:
    """Return the kind of problem that follows from the type that the file declares for the target, if there is one."""
    if target_key in cells.declared_labels:
        return "classification"
    is_read_as_numbers = y.dtype.kind == "f"  # `categorical` overrides the declaration.
    return "regression" if target_key in cells.declared_numbers and is_read_as_numbers else None


def _reject_missing_value(cells: TableCells, key: str, is_missing: np.ndarray, is_feature: bool) -> NoReturn:
    """Raise an `InputError` for a column's first missing value, with the fixes that apply to it."""
    problem = "has no value. Fill it in, or set `missing: drop` to drop such rows"
    if is_feature:
        problem += ", or `missing: mean` to use the training mean"
    cell = cells.columns[key][int(is_missing.argmax())].as_py()
    if isinstance(cell, str) and cell:
        problem += f". If it is a label, set `not_missing: [{cell!r}]`"
    cells.fail(key, is_missing, problem)


def _reject_totals_row(cells: TableCells, features: dict[str, Feature]) -> None:
    """Raise an `InputError` if the last row holds the sum of every numeric feature, as a spreadsheet's often does."""
    numeric = {key: feature.values[:, 0] for key, feature in features.items() if feature.categories is None}
    if numeric and all(_ends_in_total(values) for values in numeric.values()):
        is_last_row = np.zeros(len(cells.row_numbers), bool)
        is_last_row[-1] = True
        first_key = next(iter(numeric))
        cells.fail(first_key, is_last_row, "is its column's sum, as are the others in that row. Remove the row")


def _ends_in_total(values: np.ndarray) -> bool:
    """Return whether the last value is the non-zero sum of the values before it."""
    total = np.nansum(values[:-1])
    terms = np.count_nonzero(np.nan_to_num(values[:-1]))
    return bool(np.isclose(total, values[-1]) and total != 0 and terms >= _MIN_TERMS_IN_TOTAL)


def _features_note(cells: TableCells, features: dict[str, Feature]) -> str:
    names = [
        cells.names[key] if feature.categories is None else f"{cells.names[key]} (one-hot)"
        for key, feature in features.items()
    ]
    return f"Features: {listed(names, _LISTED_FEATURES)}."


def _id_warnings(cells: TableCells, features: dict[str, Feature], is_usable: np.ndarray) -> Iterator[str]:
    """Yield a warning for each feature that looks like a row number or an id."""
    for key, feature in features.items():
        name = cells.names[key]
        if _looks_like_id(name, feature.values[is_usable, 0]):
            yield (
                f"Warning: {name!r} looks like a row number or an id, which can leak the target. "
                f"If it is, set `ignore: [{name}]`."
            )


def _looks_like_id(name: str, values: np.ndarray) -> bool:
    """Return whether a column holds distinct integers that increase, are nearly consecutive or have an id's name."""
    if len(values) < _MIN_ROWS_FOR_ID_WARNING or not (values % 1 == 0).all() or len(np.unique(values)) < len(values):
        return False
    is_increasing = (np.diff(values) > 0).all()
    is_dense = np.ptp(values) < 2 * len(values)
    return bool(is_increasing or is_dense or _ID_NAME.search(name))
