"""The source files that a user's module reaches through its imports."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path

from tacl.core import InputError

OURS = {"tacl", "sweeps"}


@dataclass
class Sources:
    """`files` holds each module's path under `root`, and its text. `elsewhere` are the other packages it imports."""

    root: Path
    import_folders: list[str]
    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    elsewhere: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, module: str, root: Path, beside: str = "") -> Sources:
        """A file in the package `beside` may also import its neighbours by their bare names, as a script does."""
        (sources := cls(root, [".", *[beside.replace(".", "/")] * bool(beside)]))._collect(module)
        return sources

    @classmethod
    def of_installed(cls, module: str) -> Sources | None:
        """Only to notice changes: an installed module is expected on every machine."""
        with suppress(ImportError, ValueError):
            if spec := importlib.util.find_spec(module.partition(".")[0]):
                root = _location(spec).parent
                if (sources := cls.of(module, root)).files:
                    return sources
                if (
                    (spec := importlib.util.find_spec(module)) and spec.has_location and spec.origin
                ):  # ours, or compiled
                    return cls(root, ["."], {module: (spec.origin, Path(spec.origin).read_bytes())})
        return None

    @property
    def texts(self) -> list[bytes]:
        return [text for _, (_, text) in sorted(self.files.items())]

    def are_on_disk(self) -> bool:
        try:
            return all(not text or (self.root / path).read_bytes() == text for path, text in self.files.values())
        except OSError:
            return False

    def _collect(self, module: str) -> None:
        if not module or module in self.files or (top := module.partition(".")[0]) in OURS | sys.stdlib_module_names:
            return
        bases = (Path(folder, *module.split(".")) for folder in self.import_folders)
        paths = (path for base in bases for path in (base / "__init__.py", base.with_suffix(".py")))
        if (path := next((path for path in paths if (self.root / path).is_file()), None)) is None:
            self.elsewhere |= {top} - self.files.keys()
            return
        self.files[module], parent = (str(path), (self.root / path).read_bytes()), module
        while parent := parent.rpartition(".")[0]:
            self._collect(parent)
            self.files.setdefault(parent, (str(Path(*parent.split("."), "__init__.py")), b""))
        self.elsewhere.discard(top)
        for imported in self._imports(path, module if path.name == "__init__.py" else module.rpartition(".")[0]):
            self._collect(imported)

    def _imports(self, path: Path, package: str) -> Iterator[str]:
        try:
            tree = ast.parse((self.root / path).read_bytes(), path)
        except SyntaxError as error:
            raise InputError(f"{self.root / path}, line {error.lineno}: {error.msg}.") from None
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + bool(package):
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
                # Which module that is shows only when it runs, so all of its package or folder count.
                folder = self.root / package.partition(".")[0]
                for file in sorted(folder.rglob("*.py") if package else folder.glob("*.py")):
                    yield _module_of(file, self.root)


def place_of(file: Path) -> tuple[Path, str]:
    """The folder to import it from, and its module's name. One that was put among ours counts as on its own."""
    folder, module = file.parent, file.stem
    while (folder / "__init__.py").exists() and folder.name.isidentifier():
        folder, module = folder.parent, f"{folder.name}.{module}".removesuffix(".__init__")
    return (file.parent, file.stem) if module.partition(".")[0] in OURS else (folder, module)


def in_development(packages: Iterable[str], seen: set[str] | None = None) -> Iterator[Sources]:
    """Those that come from a checkout or PYTHONPATH, and so can change while their version does not."""
    seen = set() if seen is None else seen
    for package in sorted(set(packages) - seen):
        seen.add(package)
        spec = (
            importlib.util.find_spec(package) if package not in sys.modules or sys.modules[package].__spec__ else None
        )
        place = _location(spec) if spec else None
        if place and place.exists() and not is_installed(place):
            sources = Sources(place.parent, ["."])
            for file in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
                sources._collect(_module_of(file, place.parent))
            yield from [sources, *in_development(sources.elsewhere, seen)]


def is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))


def digest_of(texts: list[bytes], imported: Iterable[str]) -> str:
    """With the sources of those `imported` packages that are in development."""
    further = (text for each in in_development(imported) for text in each.texts)
    return hashlib.sha256(b"\0".join([*texts, *further])).hexdigest()[:16]


def _location(spec: ModuleSpec) -> Path:
    return Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))


def _module_of(file: Path, root: Path) -> str:
    return ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
