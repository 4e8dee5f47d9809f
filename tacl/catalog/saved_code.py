"""Copies of user code, as a sweep's folder keeps them, to load where the original is missing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from tacl.core import InputError


@dataclass(frozen=True)
class CodeVersion:
    """One version of a user's component.

    Attributes:
        digest: Identifies what the code does. Comments, docstrings and formatting don't change it.
        installed_imports: The other packages that it imports.
        files: All that a copy needs, by relative path. Empty for code that comes from an installed package.
        entry: The one of `files` that the component is loaded from.
        loaded_from: The saved copy that was read in place of the original, if any.
    """

    digest: str
    installed_imports: frozenset[str]
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    entry: str = ""
    loaded_from: Path | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # This is sent to a worker with every run. Only the driver saves copies, and `files` can be a whole checkout.
        return CodeVersion, (self.digest, self.installed_imports)


@dataclass(frozen=True)
class SavedCode:
    """The saved copies that may replace user code.

    Attributes:
        entries: For each name such as "mine.py:Mine", the file of its copy to load it from. An entry such as
            "mine.py:Mine in small" is for the learner with that label alone.
        is_preferred: Use a copy even where the original exists, to run an earlier version.
    """

    entries: Mapping[str, Path] = field(default_factory=dict)
    is_preferred: bool = False

    def for_learner(self, label: str) -> Self:
        """Return the copies for one learner, whose own entries replace the general ones."""
        entries = {name: self.entries.get(learner_entry(name, label), path) for name, path in self.entries.items()}
        return replace(self, entries=entries)

    def replacement(self, reference: str, has_original: bool) -> Path | None:
        """Return the saved file to load `reference` from, or None if the original should be used."""
        entry = self.entries.get(reference)
        if entry is None or (has_original and not self.is_preferred):
            return None
        if not entry.is_file():
            raise InputError(f"{reference} can't be loaded, as its saved copy {entry} is missing. Restore that file.")
        return entry


NO_SAVED_CODE = SavedCode()


def learner_entry(reference: str, label: str) -> str:
    """Return the key in `SavedCode.entries` of a copy that only one learner uses."""
    return f"{reference} in {label}"


def files_under(root: Path, pattern: str) -> dict[str, bytes]:
    """Return the contents of the files under `root` that match `pattern`, by relative path."""
    files = (file for file in root.rglob(pattern) if file.is_file() and not file.name.startswith("."))
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}
