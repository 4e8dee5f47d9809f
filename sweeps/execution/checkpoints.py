"""Stores the checkpoints of running runs. A checkpoint only saves time, so a storage error never stops a run."""

import contextlib
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow
from pyarrow import fs

from tacl.core import InputError

_STORAGE_ERRORS = (OSError, pyarrow.ArrowException)


@dataclass(frozen=True)
class CheckpointStore:
    """A folder of checkpoints, which the driver creates and the workers read and write.

    Attributes:
        location: A path, or a URI such as `s3://bucket/prefix`. A node that lacks the path keeps no checkpoints.
    """

    location: str

    def prepare(self) -> None:
        """Create the folder, or raise an InputError."""
        try:
            file_system, folder = self._open()
            file_system.create_dir(folder)
        except _STORAGE_ERRORS as error:
            raise InputError(f"Can't store checkpoints in {self.location}: {error}. Check storage_path.") from None

    def read(self, name: str) -> bytes | None:
        """Return a checkpoint, or None if it is missing or can't be read."""
        with contextlib.suppress(*_STORAGE_ERRORS):
            file_system, folder = self._open()
            with file_system.open_input_stream(f"{folder}/{name}") as file:
                return bytes(file.read())
        return None

    def write(self, name: str, content: bytes) -> str | None:
        """Write a checkpoint so that no reader sees half of it. Return None, or the error's text if that fails."""
        partial = f"{name}.{uuid.uuid4().hex[:8]}.partial"
        try:
            file_system, folder = self._open()
            with file_system.open_output_stream(f"{folder}/{partial}") as file:
                file.write(content)
            file_system.move(f"{folder}/{partial}", f"{folder}/{name}")
        except _STORAGE_ERRORS as error:
            self.remove(partial)
            return str(error)
        return None

    def remove(self, name: str) -> None:
        """Delete a checkpoint, if it exists and can be deleted."""
        with contextlib.suppress(*_STORAGE_ERRORS):
            file_system, folder = self._open()
            file_system.delete_file(f"{folder}/{name}")

    def _open(self) -> tuple[fs.FileSystem, str]:
        """Return the file system of `location`, and the folder's path within it."""
        if "://" not in self.location:
            return fs.LocalFileSystem(), Path(self.location).as_posix()
        file_system, folder = fs.FileSystem.from_uri(self.location)
        return file_system, folder
