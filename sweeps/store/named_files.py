"""Digests of the files and folders that the settings of user code name, such as pretrained weights."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sweeps.store.identity import digest, texts_in
from sweeps.store.provenance import FileDigests
from tacl.catalog import Component
from tacl.catalog.named_paths import existing_path

# Reading more would delay the start of every invocation by many seconds.
_MAX_BYTES_TO_READ = 2 << 30


class _FileState(NamedTuple):
    name: str  # relative to the named folder
    size: int
    modified_ns: int


class NamedFiles:
    """The files that one invocation's settings name. Each is scanned and read once, however many runs name it."""

    def __init__(self, base_dir: Path) -> None:
        self._base_dir = base_dir
        self._states: dict[str, list[_FileState] | None] = {}
        self._digests: FileDigests = {}

    def digests(self, texts: Iterable[str]) -> FileDigests:
        """Return the digest of what each text names, or None for a text that names nothing."""
        texts = sorted(set(texts))
        for text in texts:
            if text not in self._digests:
                path = existing_path(text, self._base_dir)
                self._states[text] = states = _scan(path) if path else None
                self._digests[text] = _digest(path, states or []) if path else None
        return {text: self._digests[text] for text in texts}

    def has_changed(self, text: str) -> bool:
        """Return whether what `text` names has been written to, made or removed since its digest was taken."""
        path = existing_path(text, self._base_dir)
        return (_scan(path) if path else None) != self._states[text]


def possible_paths(components: Iterable[Component], values: Iterable[tuple[str, Any]]) -> list[str]:
    """Return the texts among the (setting, value) pairs that user code might open, which excludes fixed options."""
    types = {
        name: setting.base_type
        for component in components
        if component.is_user_code
        for name, setting in component.settings.items()
    }
    return list(texts_in(value for name, value in values if name in types and not _is_option(types[name])))


def _is_option(annotation: Any) -> bool:
    return annotation is Literal or (isinstance(annotation, type) and issubclass(annotation, Enum))


def _scan(path: Path) -> list[_FileState]:
    states = []
    for file in path.rglob("*") if path.is_dir() else [path]:
        with suppress(OSError):  # It may vanish meanwhile.
            if file.is_file() and file.suffix != ".pyc":
                status = file.stat()
                states.append(_FileState(file.relative_to(path).as_posix(), status.st_size, status.st_mtime_ns))
    return sorted(states)


def _digest(path: Path, states: list[_FileState]) -> str:
    """Go by content, so that a copy is the same. Where there is too much to read, go by sizes and dates."""
    if sum(state.size for state in states) > _MAX_BYTES_TO_READ:
        return digest(states)[:16]
    return digest([(state.name, _digest_of_content(path / state.name, state)) for state in states])[:16]


def _digest_of_content(file: Path, state: _FileState) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:  # A folder may hold files that its user can't read.
        return f"{state.size} unreadable bytes"
