"""Digests of the files and folders that the settings of user code name, such as pretrained weights."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sweeps.store.identity import digest, texts_in
from sweeps.store.provenance import FileDigests
from tacl.catalog import Component
from tacl.catalog.named_paths import named_path
from tacl.core import Setting

# Reading more would delay the start of every invocation by many seconds.
_MAX_BYTES_TO_READ = 2 << 30


class _FileState(NamedTuple):
    name: str  # relative to the named folder
    size: int
    modified_ns: int


class Change(Enum):
    """How a named file or folder differs from when its digest was taken."""

    NONE = "Its content is the same, though its dates may differ."
    ADDED = "It has appeared, or it is a folder that has only gained files."
    MODIFIED = "Some of its content is different or gone."


class NamedFiles:
    """The files that one invocation's settings name. Each is scanned and read once, however many runs name it."""

    def __init__(self, base_dir: Path) -> None:
        self._base_dir = base_dir
        self._settings: dict[str, Setting] = {}
        self._states: dict[str, list[_FileState]] = {}
        self._digests: FileDigests = {}

    @property
    def texts(self) -> list[str]:
        """The texts that `digests` has been asked about."""
        return sorted(self._digests)

    def digests(self, texts: Mapping[str, Setting]) -> FileDigests:
        """Return the digest of what each text names as the value of its setting, or None if it names nothing."""
        for text, setting in texts.items():
            if text not in self._digests:
                path = named_path(setting, text, self._base_dir)
                self._settings[text] = setting
                self._states[text] = _scan(path) if path else []
                self._digests[text] = _digest(path, self._states[text]) if path else None
        return {text: self._digests[text] for text in sorted(texts)}

    def digests_of_paths(self, texts: Iterable[str]) -> FileDigests:
        """Return the digests of those of the paths `texts` that exist. They need not be the value of a setting."""
        digests = self.digests(dict.fromkeys(texts, Setting("path", Path)))
        return {text: content for text, content in digests.items() if content}

    def paths(self, texts: Iterable[str]) -> list[Path]:
        """Return the existing files and folders that some of the known `texts` name."""
        paths = (named_path(self._settings[text], text, self._base_dir) for text in texts if text in self._settings)
        return [path.resolve() for path in paths if path]

    def change(self, text: str) -> Change:
        """Return how what `text` names has changed. Its content is read again only if a size or a date differs."""
        path = named_path(self._settings[text], text, self._base_dir)
        if self._digests[text] is None:
            return Change.ADDED if path else Change.NONE
        if path is None:
            return Change.MODIFIED
        states = _scan(path)
        earlier_names = {state.name for state in self._states[text]}
        earlier_files = [state for state in states if state.name in earlier_names]
        if earlier_files != self._states[text] and _digest(path, earlier_files) != self._digests[text]:
            return Change.MODIFIED
        self._states[text] = earlier_files
        return Change.ADDED if len(states) > len(earlier_files) else Change.NONE


def possible_paths(components: Iterable[Component], values: Iterable[tuple[str, Any]]) -> dict[str, Setting]:
    """Return the texts among the (setting name, value) pairs that user code might open, each with its setting.

    Settings of the type `Literal` or `Enum` are skipped.
    """
    settings = {
        name: setting
        for component in components
        if component.is_user_code
        for name, setting in component.settings.items()
        if not _is_option(setting.base_type)
    }
    return {text: settings[name] for name, value in values if name in settings for text in texts_in([value])}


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
    """Return a digest of the files' names and contents or, where there is too much to read, their sizes and dates."""
    if sum(state.size for state in states) > _MAX_BYTES_TO_READ:
        return digest(states)[:16]
    return digest([(state.name, _digest_of_content(path / state.name, state)) for state in states])[:16]


def _digest_of_content(file: Path, state: _FileState) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:  # A folder may hold files that its user can't read.
        return f"{state.size} unreadable bytes"
