"""The benchmark on the user's NumPy arrays, read from an .npz file."""

import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tacl.benchmarks.base import Arrays
from tacl.benchmarks.user_data.base import UserDataBenchmark
from tacl.benchmarks.user_data.examples import PART_BY_NAME, TRAIN, Examples, check_size, checked_path
from tacl.core import InputError, listed

_FORMAT_HINT = "Write it with numpy.savez(path, x=x, y=y), and optionally task=task, from arrays of numbers or text."
_NUMBER_KINDS = "biuf"  # values of `dtype.kind`
_TEXT_KINDS = "US"

# An array's role is what it holds: "x", "y" or "task".
_ROLE_BY_NAME = {"x": "x", "images": "x", "y": "y", "labels": "y", "task": "task"}
_NameByRole: TypeAlias = dict[str, str]


@dataclass(frozen=True)
class NpzArrays(UserDataBenchmark):
    """A benchmark on the arrays in an .npz file (`name: arrays`).

    The file holds these arrays, whose names may be in any letter case. It is never unpickled.

    - `x`: finite numbers, of shape `[examples, *input_shape]`.
    - `y`: numbers or text of shape `[examples]`, or values or one-hot rows of shape `[examples, outputs]`.
    - `task` (optional): the task of each example, as numbers or text of shape `[examples]`.

    To provide your own split, name the arrays `x_train`, `y_train`, `x_test` and `y_test`, and optionally `x_val` and
    `y_val`. Names such as `train_images` and `test_labels` work too.

    The settings are documented on the base class, `tacl.benchmarks.user_data.base.UserDataBenchmark`.

    Examples:
        >>> import tempfile
        >>> from pathlib import Path
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     np.savez(f"{folder}/data.npz", x=np.arange(400.0).reshape(100, 4), y=np.arange(100) % 4)
        ...     benchmark = NpzArrays(f"{folder}/data.npz", scenario="split_classes", tasks=2)
        ...     dataset = benchmark.load(Path(folder))
        >>> problem = benchmark.build(seed=0, split="test", data=dataset.test)
        >>> [task.train.x.shape for task in problem.tasks]
        [torch.Size([40, 4]), torch.Size([40, 4])]
    """

    def read(self) -> Examples:
        """Read the examples in the file, without splitting or scaling them.

        Raises:
            InputError: If the file is unreadable, lacks an array, or holds one of the wrong shape or type.
        """
        arrays = self._read_file()
        parts = _names_by_part(arrays)
        roles = {"x", "y"}.union(*parts.values())
        for names in parts.values():
            self._check_complete(names, roles)
            self._check_values(names, arrays)
        try:
            joined = {role: np.concatenate([arrays[names[role]] for names in parts.values()]) for role in roles}
        except ValueError as error:
            raise InputError(f"{self.path}: the parts of its split differ in shape. {error}") from None

        try:
            joined |= {role: np.char.decode(array) for role, array in joined.items() if array.dtype.kind == "S"}
        except UnicodeError:
            raise InputError(f"{self.path} holds bytes that are not UTF-8. Decode them before you save them.") from None

        x, y = joined["x"], joined["y"]
        if x.ndim == 1:
            x = x[:, None]
        x = x.astype(np.result_type(x.dtype, np.float32))
        if y.dtype == bool:
            y = y.astype(np.int64)
        part = np.repeat(list(parts), [len(arrays[names["x"]]) for names in parts.values()])
        has_split = (part != TRAIN).any()

        used = {name for names in parts.values() for name in names.values()}
        unused = sorted(arrays.keys() - used)
        notes = [f"Not used: {listed(unused)}."] if unused else []
        return Examples(x, y, joined.get("task"), notes, part if has_split else None)

    def _read_file(self) -> Arrays:
        """Return the file's arrays by their lower-case names."""
        path = checked_path(self.path)
        try:
            with zipfile.ZipFile(path) as archive:
                unpacked_size = sum(member.file_size for member in archive.infolist())
            check_size(path, unpacked_size)
            with np.load(path, allow_pickle=False) as file:
                return {name.lower(): np.asarray(file[name]) for name in file}
        except InputError:  # a ValueError, which the next clause would reword
            raise
        except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"Can't read {path}: {error}. {_FORMAT_HINT}") from None

    def _check_complete(self, names: _NameByRole, roles: set[str]) -> None:
        """Raise an `InputError` unless one part of the split has an array for each of `roles`."""
        if missing := roles - names.keys():
            context = f" to go with {listed(list(names.values()))}" if names else ""
            raise InputError(f"{self.path} lacks {min(missing)}{context}. {_FORMAT_HINT}")

    def _check_values(self, names: _NameByRole, arrays: Arrays) -> None:
        """Raise an `InputError` if an array of one part has the wrong type or shape, or is not finite."""
        x = arrays[names["x"]]
        for role, name in names.items():
            array = arrays[name]
            allowed_kinds = _NUMBER_KINDS if role == "x" else _NUMBER_KINDS + _TEXT_KINDS
            if array.dtype.kind not in allowed_kinds:
                raise InputError(f"{self.path}: {name} holds {array.dtype}. {_FORMAT_HINT}")
            has_valid_rank = array.ndim == 1 if role == "task" else array.ndim >= 1
            if not has_valid_rank or not array.size or array.shape[:1] != x.shape[:1]:
                shapes = ", ".join(f"{name} is {arrays[name].shape}" for name in names.values())
                raise InputError(f"{self.path}: each array needs one entry for each example, but {shapes}.")
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                row = np.argwhere(~np.isfinite(array))[0][0]
                raise InputError(f"{self.path}: {name}[{row}] holds NaN or infinity. Fill it in, or drop that example.")


def _names_by_part(arrays: Arrays) -> dict[int, _NameByRole]:
    """Find the names of the arrays to use for each part of the split.

    If there is a plain `x`, the plain arrays are the training part. They are all of the data if the file also has
    training arrays such as `x_train`.
    """
    parts = _parse_split_names(arrays)
    if parts and "x" not in arrays:
        return parts
    plain: _NameByRole = {role: role for role in ("x", "y", "task") if role in arrays}
    if TRAIN in parts:
        return {TRAIN: plain}
    return {TRAIN: plain} | parts


def _parse_split_names(names: Iterable[str]) -> dict[int, _NameByRole]:
    """Group names such as `x_train` or `test_labels` by part and then by role, and ignore all other names."""
    parts: dict[int, _NameByRole] = {}
    for name in names:
        first, _, second = name.partition("_")
        for role, part in ((first, second), (second, first)):
            if role in _ROLE_BY_NAME and part in PART_BY_NAME:
                parts.setdefault(PART_BY_NAME[part], {})[_ROLE_BY_NAME[role]] = name
    return dict(sorted(parts.items()))
