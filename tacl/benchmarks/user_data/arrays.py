import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tacl.benchmarks.user_data.examples import PARTS, TRAIN, Examples, existing, refuse_if_too_large
from tacl.benchmarks.user_data.own_data import OwnData
from tacl.core import InputError, listed

_HOW = "Write it with numpy.savez(path, x=x, y=y), and optionally task=task, from arrays of numbers or text."
_ROLES = {"x": "x", "images": "x", "y": "y", "labels": "y", "task": "task"}


@dataclass(frozen=True)
class NpzArrays(OwnData):
    """An .npz file with `x`, `y` and optionally `task`, or with x_train, x_test and so on. It is never unpickled."""

    def read(self) -> Examples:
        arrays = self._load()
        by_part = _by_part(arrays)
        if "x" in arrays or not by_part:
            plain: dict[str, str] = {role: role for role in ("x", "y", "task") if role in arrays}
            by_part = {TRAIN: plain} | ({} if TRAIN in by_part else by_part)
        roles = {"x", "y"} | {role for names in by_part.values() for role in names}
        for names in by_part.values():
            if lacking := roles - names.keys():
                beside = f" beside {listed(list(names.values()))}" * bool(names)
                raise InputError(f"{self.path} lacks {min(lacking)}{beside}. {_HOW}")
            self._check({name: arrays[name] for name in names.values()}, names)
        try:
            joined = {role: np.concatenate([arrays[names[role]] for names in by_part.values()]) for role in roles}
        except ValueError as error:
            raise InputError(f"{self.path}: its parts differ in shape. {error}") from None
        unused = sorted(arrays.keys() - {name for names in by_part.values() for name in names.values()})
        x, y = joined["x"], joined["y"]
        x = x.reshape(len(x), *(x.shape[1:] or [1])).astype(np.result_type(x.dtype, np.float32))
        part = np.repeat(list(by_part), [len(arrays[names["x"]]) for names in by_part.values()])
        notes = [f"Not used: {listed(unused)}."] * bool(unused)
        return Examples(
            x, y.astype(np.int64) if y.dtype == bool else y, joined.get("task"), notes, part if part.any() else None
        )

    def _check(self, arrays: dict[str, np.ndarray], names: dict[str, str]) -> None:
        for name, array in arrays.items():
            if array.dtype.kind not in ("biuf" if name == names["x"] else "biufUS"):
                raise InputError(f"{self.path}: {name} holds {array.dtype}. {_HOW}")
            is_flat = name != names.get("task") or array.ndim == 1
            if array.shape[:1] != arrays[names["x"]].shape[:1] or not (array.ndim and array.size and is_flat):
                shapes = ", ".join(f"{name} is {array.shape}" for name, array in arrays.items())
                raise InputError(f"{self.path}: each array needs one entry for each example, but {shapes}.")
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                row = np.argwhere(~np.isfinite(array))[0][0]
                raise InputError(f"{self.path}: {name}[{row}] holds NaN or infinity. Fill it in, or drop that example.")

    def _load(self) -> dict[str, np.ndarray]:
        path = existing(self.path)
        try:
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            refuse_if_too_large(path, size)
            with np.load(path, allow_pickle=False) as file:
                return {name.lower(): np.asarray(file[name]) for name in file}
        except InputError:
            raise
        except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"Can't read {path}: {error}. {_HOW}") from None


def _by_part(names: Iterable[str]) -> dict[int, dict[str, str]]:
    """For names such as x_train or test_labels: by part, and then by what the array holds."""
    found: dict[int, dict[str, str]] = {}
    for name in names:
        for role, part in (name.partition("_")[::2], name.partition("_")[::-2]):
            if role in _ROLES and part in PARTS:
                found.setdefault(PARTS[part], {})[_ROLES[role]] = name
    return dict(sorted(found.items()))
