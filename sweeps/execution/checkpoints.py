"""Stores the checkpoints of running runs. A checkpoint only saves time, so a storage error never stops a run."""

import contextlib
import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow
from pyarrow import fs

from tacl.core import InputError
from tacl.core.uri_secrets import redacted, redacted_uri

_STORAGE_ERRORS = (OSError, pyarrow.ArrowException)
_CHECKPOINT_NAME = r"[0-9a-f]{24}"


@dataclass(frozen=True)
class CheckpointStore:
    """A folder of checkpoints, which the driver creates and the workers read and write.

    Attributes:
        location: A path, or a URI such as `s3://bucket/prefix`. A node that lacks the path keeps no checkpoints.
        sweep_id: Marks this sweep's partial files, because other sweeps may write to the same folder.
    """

    location: str = field(repr=False)  # It may hold credentials.
    sweep_id: str = ""

    def prepare(self) -> None:
        """Create the folder, or raise an InputError."""
        try:
            file_system, folder = self._open()
            file_system.create_dir(folder)
        except _STORAGE_ERRORS as error:
            problem = f"Can't store checkpoints in {redacted_uri(self.location)}: {self._describe(error)}."
            hint = "Check storage_path."
            if "://" in self.location:
                hint += (
                    " Its credentials are not kept in spec.yaml or best.yaml. Give them in environment variables such "
                    "as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. On S3 they also need the right s3:ListBucket."
                )
            raise InputError(f"{problem} {hint}") from None

    def read(self, name: str) -> bytes | None:
        """Return a checkpoint, or None if it is missing or can't be read."""
        with contextlib.suppress(*_STORAGE_ERRORS):
            file_system, folder = self._open()
            with file_system.open_input_stream(f"{folder}/{name}") as file:
                return bytes(file.read())
        return None

    def write(self, name: str, content: bytes) -> str | None:
        """Write a checkpoint so that no reader sees half of it. Return None, or the error's text if that fails."""
        partial = f"{name}.{self.sweep_id}{uuid.uuid4().hex[:8]}.partial"
        try:
            file_system, folder = self._open()
            with file_system.open_output_stream(f"{folder}/{partial}") as file:
                file.write(content)
            file_system.move(f"{folder}/{partial}", f"{folder}/{name}")
        except _STORAGE_ERRORS as error:
            self.remove(partial)
            return self._describe(error)
        return None

    def remove(self, name: str) -> None:
        """Delete a checkpoint, if it exists and can be deleted."""
        with contextlib.suppress(*_STORAGE_ERRORS):
            file_system, folder = self._open()
            file_system.delete_file(f"{folder}/{name}")

    def remove_partial_files(self) -> None:
        """Delete what this sweep's killed workers left half written. None of its workers may be running."""
        self._remove_matching(rf"{_CHECKPOINT_NAME}\.{re.escape(self.sweep_id)}[0-9a-f]+\.partial")

    def remove_all(self) -> None:
        """Delete the checkpoints of a local folder that no other sweep uses, and the folder if that leaves it empty."""
        self._remove_matching(_CHECKPOINT_NAME)
        self.remove_partial_files()
        with contextlib.suppress(OSError):
            Path(self.location).rmdir()

    def _remove_matching(self, pattern: str) -> None:
        with contextlib.suppress(*_STORAGE_ERRORS):
            file_system, folder = self._open()
            for file in file_system.get_file_info(fs.FileSelector(folder)):
                if re.fullmatch(pattern, file.base_name):
                    self.remove(file.base_name)

    def _describe(self, error: Exception) -> str:
        return redacted(str(error), self.location)

    def _open(self) -> tuple[fs.FileSystem, str]:
        """Return the file system of `location`, and the folder's path within it."""
        if "://" not in self.location:
            return fs.LocalFileSystem(), Path(self.location).as_posix()
        file_system, folder = fs.FileSystem.from_uri(self.location)
        return file_system, folder
