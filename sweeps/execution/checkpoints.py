"""Where a running seed keeps its snapshot. A snapshot only saves time, so no trouble with one stops the seed."""

import contextlib
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow
from pyarrow import fs

from tacl.core import InputError

_TROUBLE = (OSError, pyarrow.ArrowException)


@dataclass(frozen=True)
class CheckpointStore:
    """`location` is a path or a URI. A node on which the path does not exist keeps no snapshots."""

    location: str

    def prepare(self) -> None:
        try:
            system, folder = self._open()
            system.create_dir(folder)
        except _TROUBLE as error:
            raise InputError(f"Can't keep snapshots in {self.location}: {error}. Mend storage_path.") from None

    def read(self, name: str) -> bytes | None:
        with contextlib.suppress(*_TROUBLE):
            system, folder = self._open()
            with system.open_input_stream(f"{folder}/{name}") as file:
                return bytes(file.read())
        return None

    def write(self, name: str, content: bytes) -> str | None:
        """Returns the cause, where it fails."""
        partial = f"{name}.{uuid.uuid4().hex[:8]}.partial"
        try:
            system, folder = self._open()
            with system.open_output_stream(f"{folder}/{partial}") as file:
                file.write(content)
            system.move(f"{folder}/{partial}", f"{folder}/{name}")
        except _TROUBLE as error:
            self.remove(partial)
            return str(error)
        return None

    def remove(self, name: str) -> None:
        with contextlib.suppress(*_TROUBLE):
            system, folder = self._open()
            system.delete_file(f"{folder}/{name}")

    def _open(self) -> tuple[fs.FileSystem, str]:
        if "://" not in self.location:
            return fs.LocalFileSystem(), Path(self.location).as_posix()
        system, folder = fs.FileSystem.from_uri(self.location)
        return system, folder
