"""`file.py:Name` and `module:Name`: a user's class, with the source that it needs to load on any machine."""

from __future__ import annotations

import hashlib
import importlib
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from tacl.catalog.sources import Sources, digest_of, place_of
from tacl.core import InputError, unknown, write_atomically

_imported: dict[str, tuple[Path, bytes]] = {}  # by module: the folder that it came from, and its text then
_folders: list[str] = []  # those that we have put on the path, the latest first


@dataclass(frozen=True)
class UserCode:
    """`sources` holds the module and all that it imports from under its folder, as they were when it was read."""

    reference: str
    module: str
    sources: Sources = field(repr=False)
    digest: str
    installed_imports: frozenset[str]

    @classmethod
    def read(cls, reference: str, folder: Path) -> UserCode:
        module = location = reference.rpartition(":")[0]
        if location.endswith(".py"):
            path = (folder / Path(location).expanduser()).resolve()
            if not path.is_file():
                raise InputError(f"there is no file {path}. Paths are relative to {folder}.")
            if "." in path.stem:
                raise InputError(f"{location} has a dot in its name, so Python can't import it. Rename it.")
            folder, module = place_of(path)
        sources = Sources.of(
            module, folder.resolve(), beside=module.rpartition(".")[0] if location.endswith(".py") else ""
        )
        if (sources.files or location.endswith(".py")) and module.partition(".")[0] in sys.stdlib_module_names:
            raise InputError(f"{location} has the name of a module of Python's standard library. Rename it.")
        if not (whole := sources if sources.files else Sources.of_installed(module)):
            raise InputError(f"there is no module {module!r}. Install it, or name a file as file.py:Name.")
        digest = digest_of(whole.texts, whole.elsewhere)
        return cls(reference, module, sources, digest, frozenset(whole.elsewhere))

    def load(self) -> Any:
        try:
            module = self._import()
        except (Exception, SystemExit) as error:
            raise InputError(f"importing {self.reference} raised {type(error).__name__}: {error}") from error
        name = self.reference.rpartition(":")[2]
        if not hasattr(module, name):
            defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == self.module]
            raise InputError(f"{self.reference}: {unknown('name', name, defined)}")
        return getattr(module, name)

    def _import(self) -> Any:
        """From the user's folder while that is as it was read. Otherwise, as on another machine, from a copy."""
        files = self.sources.files
        root = self.sources.root if self.sources.are_on_disk() else _copy_of(self.sources)
        wanted = {name: (root, text) for name, (_, text) in files.items()}
        if self.module in sys.modules and wanted.items() <= _imported.items():
            return sys.modules[self.module]
        stale = (name for name in wanted if name in sys.modules and _imported.get(name) != wanted[name])
        tops = {name.partition(".")[0] for name in files} if any(stale) else set()  # importers of it are stale too
        for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
            del sys.modules[name]
            _imported.pop(name, None)
        folders, before = [str(root / each) for each in self.sources.import_folders], sys.dont_write_bytecode
        others = list(sys.path)
        # Cached bytecode goes by the second and the size, and would miss a quick edit of one digit.
        sys.path[:0], sys.dont_write_bytecode = folders, True
        importlib.invalidate_caches()
        try:
            module = importlib.import_module(self.module)
        finally:
            # At the end they serve imports inside functions, and hide no library from the rest of the program.
            added = [entry for entry in sys.path if entry not in others and entry not in folders]
            kept = [entry for entry in others if entry not in _folders]
            _folders[:] = [entry for entry in dict.fromkeys([*folders, *_folders]) if entry not in kept]
            sys.path[:], sys.dont_write_bytecode = [*added, *kept, *_folders], before
        _imported.update(wanted)
        return module


def _copy_of(sources: Sources) -> Path:
    digest = hashlib.sha256(repr(sorted(sources.files.values())).encode()).hexdigest()[:16]
    if not (root := Path(_copies().name, digest)).exists():
        for path, text in sources.files.values():
            write_atomically(root / path, text)
    return root


@cache
def _copies() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tacl-code-", ignore_cleanup_errors=True)
