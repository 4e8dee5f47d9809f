"""Replaces and deletes the files that a sweep generates, without losing any file that the user wrote or edited.

A hidden manifest in the folder has the digest of each generated file. A file with other contents is the user's.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median_low

from sweeps.host import locks
from tacl.core import write_atomically
from tacl.core.files import partial_files

_MANIFEST = ".generated.json"
_LOCK = ".generated.lock"
_LOCK_TIMEOUT_SECONDS = 300
_SECONDS_TO_WRITE = 60  # The files that one command wrote, or that were copied together, are at most this far apart.

# The digests that each file may have, by its path within the folder. During an update, a file may have either of two.
_Manifest = dict[str, list[str]]


@dataclass(frozen=True)
class GeneratedFiles:
    """The generated files of one folder.

    Attributes:
        folder: The folder, which need not exist yet.
        without_manifest: Returns the names of the generated files in a folder that has no manifest.
    """

    folder: Path
    without_manifest: Callable[[Path], Iterable[str]] = lambda folder: ()

    def names(self) -> list[str]:
        """Return the paths, within the folder, of the files that were generated. They may have been edited since."""
        return list(self._read_manifest())

    def unedited(self) -> dict[str, bytes]:
        """Return the contents of the files that are still as they were generated."""
        with self.locked():
            manifest = self._read_manifest()
            contents = {name: self._read(name) for name in manifest}
        return {
            name: content
            for name, content in contents.items()
            if content is not None and _digest(content) in manifest[name]
        }

    def update(self, files: Mapping[str, bytes | None]) -> list[str]:
        """Write or delete files. A user's file is never deleted, and is renamed if other contents need its name.

        Args:
            files: The new contents of each file by its path within the folder, or None to delete it.

        Returns:
            A warning for each file that was renamed.
        """
        with self.locked():
            before = self._read_manifest()
            new = {name: [_digest(content)] for name, content in files.items() if content is not None}
            # Both versions count as generated until all files are written, in case this process is killed.
            during = before | {name: before.get(name, []) + digests for name, digests in new.items()}
            self._write_manifest(during)

            warnings = []
            for name, content in files.items():
                path = self.folder / name
                existing = self._read(name)
                is_generated = existing is not None and _digest(existing) in during.get(name, [])
                if content is not None:
                    if not is_generated and existing != content and (path.exists() or path.is_symlink()):
                        warnings.append(_set_aside(path))
                    write_atomically(path, content)
                elif is_generated:
                    path.unlink()

            self._write_manifest({name: digests for name, digests in before.items() if name not in files} | new)
            for path in (self.folder / name for name in [*files, _MANIFEST]):
                for partial in partial_files(path.parent, path.name):
                    partial.unlink(missing_ok=True)
        return warnings

    def locked(self) -> AbstractContextManager[object]:
        """Keep other processes from updating the files. `report` may run beside a sweep, or twice at once."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return locks.acquire(self.folder / _LOCK, _LOCK_TIMEOUT_SECONDS)

    def _read(self, name: str) -> bytes | None:
        path = self.folder / name
        return path.read_bytes() if path.is_file() else None

    def _read_manifest(self) -> _Manifest:
        try:
            stored = json.loads((self.folder / _MANIFEST).read_bytes())
            # The folder may be someone else's, and its manifest must not reach files outside it.
            return {name: list(digests) for name, digests in stored.items() if _stays_inside(name)}
        except (FileNotFoundError, NotADirectoryError, ValueError, AttributeError, TypeError):
            contents = {name: self._read(name) for name in self.without_manifest(self.folder)}
            return {name: [_digest(content)] for name, content in contents.items() if content is not None}

    def _write_manifest(self, manifest: _Manifest) -> None:
        write_atomically(self.folder / _MANIFEST, json.dumps(manifest, indent=1).encode())


def written_together(folder: Path, names: Iterable[str]) -> list[str]:
    """Return those of the named files that were last written at about the same time as most of them.

    Without a manifest, only its time shows that a file has been edited or replaced since.
    """
    times = {name: (folder / name).stat().st_mtime for name in names if (folder / name).is_file()}
    if not times:
        return []
    usual_time = median_low(times.values())
    return [name for name, time in times.items() if abs(time - usual_time) <= _SECONDS_TO_WRITE]


def _set_aside(path: Path) -> str:
    """Give a user's file a name that is free, and return the warning that says so."""
    candidates = (path.with_name(f"{path.stem}.yours-{number}{path.suffix}") for number in count(1))
    new_path = next(candidate for candidate in candidates if not (candidate.exists() or candidate.is_symlink()))
    path.rename(new_path)
    return f"{path} was your own or had been edited, and has been written again. Your version is now {new_path.name}."


def _stays_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
