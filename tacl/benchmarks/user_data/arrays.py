import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from tacl.benchmarks.user_data.examples import Examples, existing_file, refuse_if_too_large
from tacl.benchmarks.user_data.own_data import OwnData
from tacl.core import InputError

_HOW = "Write it with numpy.savez(path, x=x, y=y), and optionally task=task, from arrays of numbers or text."


@dataclass(frozen=True)
class NpzArrays(OwnData):
    """An .npz file with `x`, `y` and optionally `task`. It is never unpickled."""

    def read(self) -> Examples:
        arrays = self._load()
        if not arrays.keys() >= {"x", "y"}:
            raise InputError(f"{self.path} lacks {'y' if 'x' in arrays else 'x'}. {_HOW}")
        x, y, task = arrays["x"], arrays["y"], arrays.get("task")
        used = {name: arrays[name] for name in ("x", "y", "task") if name in arrays}
        for name, array in used.items():
            if array.dtype.kind not in ("biuf" if name == "x" else "biufUS"):
                raise InputError(f"{self.path}: {name} holds {array.dtype}. {_HOW}")
            if array.shape[:1] != x.shape[:1] or not (array.ndim and array.size) or (name == "task" and array.ndim > 1):
                shapes = ", ".join(f"{name} is {array.shape}" for name, array in used.items())
                raise InputError(f"{self.path}: each array needs one entry for each example, but {shapes}.")
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                row = np.argwhere(~np.isfinite(array))[0][0]
                raise InputError(f"{self.path}: {name}[{row}] holds NaN or infinity. Fill it in, or drop that example.")
        notes = [f"Not used: {', '.join(sorted(arrays.keys() - used.keys()))}."] if len(arrays) > len(used) else []
        x = x.reshape(len(x), *(x.shape[1:] or [1])).astype(np.result_type(x.dtype, np.float32))
        return Examples(x, y.astype(np.int64) if y.dtype == bool else y, task, notes)

    def _load(self) -> dict[str, np.ndarray]:
        path = existing_file(self.path)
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
