"""`file.py:Name` and `module:Name`: a user's class, with the source that it needs to load on any machine."""

from __future__ import annotations

import ast
import hashlib
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from tacl.core import InputError, unknown


@dataclass(frozen=True)
class Source:
    path: str
    text: bytes


@dataclass(frozen=True)
class OwnCode:
    """`sources` holds the module and all that it imports from its folder, as they were when it was read."""

    reference: str
    module: str
    sources: dict[str, Source] = field(repr=False)
    digest: str

    @classmethod
    def read(cls, reference: str, folder: Path) -> OwnCode:
        location = reference.rpartition(":")[0]
        module = location
        if location.endswith(".py"):
            path = (folder / Path(location).expanduser()).resolve()
            if not path.is_file():
                raise InputError(f"there is no file {path}. Paths are relative to {folder}.")
            folder, module = path.parent, path.stem
        sources: dict[str, Source] = {}
        _collect(module, folder, sources)
        if sources and module.partition(".")[0] in sys.stdlib_module_names:
            raise InputError(f"{location} has the name of a module of Python's standard library. Rename it.")
        texts = [source.text for _, source in sorted((sources or _installed_sources(module)).items())]
        return cls(reference, module, sources, hashlib.sha256(b"\0".join(texts)).hexdigest()[:16])

    def load(self) -> Any:
        _IMPORTER.offer(self.sources)
        try:
            module = importlib.import_module(self.module)
        except Exception as error:
            raise InputError(f"importing {self.reference} raised {type(error).__name__}: {error}") from error
        name = self.reference.rpartition(":")[2]
        if not hasattr(module, name):
            defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == self.module]
            raise InputError(f"{self.reference}: {unknown('name', name, defined)}")
        return getattr(module, name)


def _installed_sources(module: str) -> dict[str, Source]:
    """Only to notice changes: an installed module is expected on every machine."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not spec.has_location or spec.origin is None:
        raise InputError(f"there is no module {module!r}. Install it, or name a file as file.py:Name.")
    origin, sources = Path(spec.origin), dict[str, Source]()
    _collect(module, origin.parents[module.count(".") + (origin.name == "__init__.py")], sources)
    return sources or {module: Source(spec.origin, origin.read_bytes())}


def _collect(module: str, folder: Path, sources: dict[str, Source]) -> None:
    """Add `module` to `sources` if it lies in `folder`, along with its parents and whatever it imports from there."""
    if not module or module in sources or module.partition(".")[0] in ("tacl", "sweeps"):
        return
    base = folder.joinpath(*module.split("."))
    path = next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)
    if path is None:
        return
    sources[module] = Source(str(path), path.read_bytes())
    parent = module.rpartition(".")[0]
    while parent:
        _collect(parent, folder, sources)
        sources.setdefault(parent, Source(str(folder.joinpath(*parent.split("."), "__init__.py")), b""))
        parent = parent.rpartition(".")[0]
    for imported in _imports(sources[module], module if path.name == "__init__.py" else module.rpartition(".")[0]):
        _collect(imported, folder, sources)


def _imports(source: Source, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(source.text, source.path)
    except SyntaxError as error:
        raise InputError(f"{source.path}, line {error.lineno}: {error.msg}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)


class _SourceImporter(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports from the sources in hand, so that a worker needs no files and an edit in mid-sweep changes nothing."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def offer(self, sources: dict[str, Source]) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        if any(self.sources.get(name, source) != source for name, source in sources.items()):
            for name in sources.keys() & self.sources.keys():
                sys.modules.pop(name, None)
        self.sources |= sources

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(fullname, self) if fullname in self.sources else None

    def get_filename(self, fullname: str) -> str:
        return self.sources[fullname].path

    def get_data(self, path: str) -> bytes:
        for source in self.sources.values():
            if source.path == path:
                return source.text
        raise FileNotFoundError(path)


_IMPORTER = _SourceImporter()
