"""Finds the source files that a user's module reaches through its imports, without running any of them."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

from tacl.core import InputError

OUR_PACKAGES = {"tacl", "sweeps"}


class SourceFile(NamedTuple):
    path: str  # relative to the root of its Sources
    text: bytes


@dataclass
class Sources:
    """Modules under one folder, as they were when they were read.

    Attributes:
        root: The folder.
        import_folders: The folders under `root` that must be on `sys.path` to import the modules.
        files: The file of each module, by the module's name.
        external: The top-level packages that they import from outside `root`, but for Python's and ours.
    """

    root: Path
    import_folders: list[str]
    files: dict[str, SourceFile] = field(default_factory=dict)
    external: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, module: str, root: Path, script_package: str = "") -> Sources:
        """Return `module` and all that it imports from under `root`. There are no files if it is not there.

        The modules of `script_package` may also import each other by their bare names, as scripts do.
        """
        import_folders = ["."]
        if script_package:
            import_folders.append(script_package.replace(".", "/"))
        sources = cls(root, import_folders)
        sources.collect(module)
        return sources

    @classmethod
    def of_installed(cls, module: str) -> Sources | None:
        """Return the sources of a module on `sys.path`, or None if there is no such module."""
        with suppress(ImportError, ValueError):
            package = importlib.util.find_spec(module.partition(".")[0])
            if package is None:
                return None
            root = _location(package).parent
            sources = cls.of(module, root)
            if sources.files:
                return sources
            # What is left is one of our own modules, or a compiled extension.
            spec = importlib.util.find_spec(module)
            if spec and spec.has_location and spec.origin:
                file = Path(spec.origin)
                return cls(root, ["."], {module: SourceFile(file.name, file.read_bytes())})
        return None

    @property
    def texts_by_path(self) -> dict[str, bytes]:
        return dict(self.files.values())

    def are_on_disk(self) -> bool:
        """Return whether all the files are still under `root`, unchanged."""
        try:
            return all(not text or (self.root / path).read_bytes() == text for path, text in self.files.values())
        except OSError:
            return False

    def collect(self, module: str) -> None:
        """Add `module`, its parent packages and all that they import."""
        top_level = module.partition(".")[0]
        if not module or module in self.files or top_level in OUR_PACKAGES or top_level in sys.stdlib_module_names:
            return
        path = self._find(module)
        if path is None:
            if top_level not in self.files:
                self.external.add(top_level)
            return
        self.files[module] = SourceFile(str(path), (self.root / path).read_bytes())

        parent = module.rpartition(".")[0]
        while parent:
            self.collect(parent)
            # A namespace package has no __init__.py, and gets an empty one.
            self.files.setdefault(parent, SourceFile(str(Path(*parent.split("."), "__init__.py")), b""))
            parent = parent.rpartition(".")[0]
        self.external.discard(top_level)

        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        for imported in self._imports(path, package):
            self.collect(imported)

    def _find(self, module: str) -> Path | None:
        for folder in self.import_folders:
            base = Path(folder, *module.split("."))
            for path in (base / "__init__.py", base.with_suffix(".py")):
                if (self.root / path).is_file():
                    return path
        return None

    def _imports(self, path: Path, package: str) -> Iterator[str]:
        """Yield every name that the file may import as a module, also inside functions."""
        try:
            tree = ast.parse((self.root / path).read_bytes(), path)
        except SyntaxError as error:
            raise InputError(f"{self.root / path}, line {error.lineno}: {error.msg}.") from None
        package_depth = len(package.split(".")) if package else 0
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level <= package_depth:
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield origin
                yield from (f"{origin}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
                # The name is known only at run time, so every module of the package or folder counts.
                folder = self.root / package.partition(".")[0]
                candidates = folder.rglob("*.py") if package else folder.glob("*.py")
                yield from (_module_name(file, self.root) for file in sorted(candidates))


def import_root_and_name(file: Path) -> tuple[Path, str]:
    """Return the folder to import `file` from, and its module's name there.

    A file that a user has put inside one of our packages counts as a module on its own.
    """
    folder = file.parent
    module = file.stem
    while (folder / "__init__.py").exists() and folder.name.isidentifier():
        module = f"{folder.name}.{module}".removesuffix(".__init__")
        folder = folder.parent
    if module.partition(".")[0] in OUR_PACKAGES:
        return file.parent, file.stem
    return folder, module


def editable_sources(packages: Iterable[str], seen: set[str] | None = None) -> Iterator[Sources]:
    """Yield the sources of those `packages` that come from a checkout or PYTHONPATH, and of those that they import.

    Such a package can change while its version number does not.
    """
    seen = set() if seen is None else seen
    for package in sorted(set(packages) - seen):
        seen.add(package)
        if package in sys.modules and not sys.modules[package].__spec__:
            continue  # `find_spec` raises for a module that was made at run time.
        spec = importlib.util.find_spec(package)
        if spec is None:
            continue
        location = _location(spec)
        if not location.exists() or is_installed(location):
            continue
        sources = Sources(location.parent, ["."])
        files = sorted(location.rglob("*.py")) if location.is_dir() else [location]
        for file in files:
            sources.collect(_module_name(file, location.parent))
        yield sources
        yield from editable_sources(sources.external, seen)


def editable_files(packages: Iterable[str]) -> dict[str, bytes]:
    """Return the files of `editable_sources(packages)`, by relative path."""
    return {path: text for sources in editable_sources(packages) for path, text in sources.files.values()}


def is_installed(path: Path) -> bool:
    """Return whether `path` belongs to a package that pip or the system has installed."""
    return "site-packages" in path.parts or "dist-packages" in path.parts


def _location(spec: ModuleSpec) -> Path:
    """Return a package's folder, or a module's file."""
    return Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))


def _module_name(file: Path, root: Path) -> str:
    return ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
