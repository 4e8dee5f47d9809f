"""A class that a script or a notebook defines. No file can be imported for it, so it travels pickled."""

from __future__ import annotations

import pickle
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tacl.catalog.class_digest import ClassDigest
from tacl.catalog.code_digest import digest_of_files
from tacl.catalog.saved_code import NO_SAVED_CODE, CodeVersion, SavedCode, files_under
from tacl.catalog.sources import OUR_PACKAGES, editable_files
from tacl.core import InputError
from tacl.core.lazy import cloudpickle

MAIN = "__main__"

# A pickle holds bytecode, which only the same minor version of Python can run.
_PICKLE_SUFFIX = f".python{sys.version_info.major}.{sys.version_info.minor}.pickle"

_registered: dict[str, type] = {}
_unpickled: dict[bytes, type] = {}


def register(name: str, component: type) -> str:
    """Make `component` available to `InlineCode.read`, and return the reference to it."""
    _registered[name] = component
    return f"{MAIN}:{name}"


@dataclass(frozen=True)
class InlineCode:
    """A class from a script or a notebook, with the functions and globals that it uses.

    Attributes:
        pickled: The class, as cloudpickle writes it.
        version: The digest of the code, and the files for a saved copy.
        import_folder: For a saved copy, the folder that holds the script's helper modules.
    """

    pickled: bytes = field(repr=False)
    version: CodeVersion
    import_folder: Path | None = None

    @classmethod
    def read(cls, reference: str, saved: SavedCode = NO_SAVED_CODE) -> InlineCode:
        """Pickle the class that `reference` names, or read its `saved` copy if this program does not define it."""
        name = reference.rpartition(":")[2]
        component = _defined_in_this_program(name)
        if copy := saved.replacement(reference, has_original=component is not None):
            return cls._read_copy(name, copy)
        if component is None:
            raise InputError(f"{name} was defined in a script or a notebook. Run that, or move the class to a file.")
        try:
            digest = ClassDigest(component)
            pickled = cloudpickle.dumps(component)
        except (pickle.PicklingError, TypeError, RecursionError) as error:
            raise InputError(
                f"{name} can't be sent to the workers: {error}. Move the class and what it uses to a file."
            ) from None
        _unpickled[pickled] = component  # Unpickling it in this process would overwrite the user's class.

        packages = digest.packages - sys.stdlib_module_names - OUR_PACKAGES
        modules = editable_files(packages)
        entry = name + _PICKLE_SUFFIX
        scripts = {f"defined-in/{file}": text.encode() for file, text in digest.scripts.items()}
        version = CodeVersion(
            digest_of_files(modules | {MAIN: digest.value.encode()}),
            frozenset(packages),
            modules | scripts | {entry: pickled},
            entry,
        )
        return cls(pickled, version)

    def load(self) -> Any:
        """Return the class."""
        if self.pickled not in _unpickled:
            if self.import_folder and str(self.import_folder) not in sys.path:
                sys.path.append(str(self.import_folder))
            try:
                _unpickled[self.pickled] = pickle.loads(self.pickled)
            except (ImportError, AttributeError, pickle.UnpicklingError, EOFError) as error:
                raise InputError(f"A class from a script can't be loaded: {error}. Install what it imports.") from error
        return _unpickled[self.pickled]

    @classmethod
    def _read_copy(cls, name: str, entry: Path) -> InlineCode:
        folder = entry.parent
        if not entry.name.endswith(_PICKLE_SUFFIX):
            raise InputError(
                f"{name} was saved as {entry.name}, which this version of Python can't run. Use the version in that "
                f"name, or run the script in {folder / 'defined-in'}."
            )
        files = {path: content for path, content in files_under(folder, "*").items() if "__pycache__" not in path}
        code = cls(files[entry.name], CodeVersion(folder.name, frozenset(), files, entry.name, entry), folder)
        packages = ClassDigest(code.load()).packages - sys.stdlib_module_names - OUR_PACKAGES
        return replace(code, version=replace(code.version, installed_imports=frozenset(packages)))


def _defined_in_this_program(name: str) -> type | None:
    if name in _registered:
        return _registered[name]
    component = getattr(sys.modules[MAIN], name, None)
    return component if getattr(component, "__module__", None) == MAIN else None
