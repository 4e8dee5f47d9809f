"""Classes that a script or a notebook defines. No file can be imported for them, so they travel pickled."""

from __future__ import annotations

import dis
import inspect
import io
import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tacl.benchmarks import BENCHMARKS
from tacl.catalog.sources import OURS, digest_of, is_installed
from tacl.core import InputError
from tacl.core.lazy import cloudpickle
from tacl.memory import MEMORIES
from tacl.rules import RULES
from tacl.what_how import WHAT_HOWS

MAIN = "__main__"
_given: dict[str, type] = {}
_loaded: dict[bytes, type] = {}


def with_classes_named(value: Any, key: str = "", named: dict[str, type] | None = None) -> Any:
    """A spec's mapping as a file would have it: a class by its name, and a method's tuple of parts as a+b."""
    named = {} if named is None else named
    if isinstance(value, Mapping):
        return {
            with_classes_named(name, "", named): with_classes_named(item, str(name), named)
            for name, item in value.items()
        }
    if (
        isinstance(value, tuple)
        and key.rpartition(".")[2] in ("method", "")
        and any(isinstance(p, type) for p in value)
    ):
        return "+".join(with_classes_named(part, "", named) for part in value)
    if not isinstance(value, type):
        return value
    ours = (name for table in (WHAT_HOWS, RULES, MEMORIES, BENCHMARKS) for name, each in table.items() if each is value)
    if name := next(ours, None):  # Table 2 and the conventions go by it
        return name
    if value.__module__ != MAIN and value.__qualname__ == value.__name__ and value.__module__ in sys.modules:
        file = inspect.getfile(value)
        is_importable = is_installed(Path(file)) or value.__module__.startswith("tacl.")
        return f"{value.__module__ if is_importable else file}:{value.__name__}"
    names = chain([value.__name__], (f"{value.__name__}_{number}" for number in count(2)))  # as a factory's classes
    name = next(name for name in names if named.setdefault(name, value) is value)
    _given[name] = value
    return f"{MAIN}:{name}"


@dataclass(frozen=True)
class InlineCode:
    pickled: bytes = field(repr=False)
    digest: str
    installed_imports: frozenset[str]

    @classmethod
    def read(cls, reference: str) -> InlineCode:
        name = reference.rpartition(":")[2]
        if (defined := _given.get(name, getattr(sys.modules[MAIN], name, None))) is None:
            raise InputError(f"{name} was defined in a script or a notebook. Run that, or move the class to a file.")
        try:
            (describer := _Describer(described := io.BytesIO())).dump(defined)
            pickled = cloudpickle.dumps(defined)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{name} can't be sent to the workers: {error}. Move the class and what it uses to a file."
            ) from None
        _loaded[pickled] = defined  # unpickling it here would write into the user's class
        packages = describer.packages - sys.stdlib_module_names - OURS
        return cls(pickled, digest_of([described.getvalue()], packages), frozenset(packages))

    def load(self) -> Any:
        if self.pickled not in _loaded:
            _loaded[self.pickled] = pickle.loads(self.pickled)
        return _loaded[self.pickled]


class _Describer(pickle.Pickler):
    """Writes what a class does, and not where or when it was defined. Of imported code it notes the package."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.packages: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if thing is list:
            return NotImplemented
        parts = self._parts(thing)
        return (
            NotImplemented if parts is None else (list, (), None, iter(parts))
        )  # noted before its parts, so cycles end

    def _parts(self, thing: Any) -> list[Any] | None:
        if isinstance(thing, CodeType):
            return [thing.co_code, thing.co_names, thing.co_consts]
        if isinstance(thing, property | staticmethod | classmethod):
            return [thing.fget if isinstance(thing, property) else thing.__func__]
        if hasattr(thing, "untyped_storage") and not isinstance(thing, type):  # a tensor pickles with its address
            return [thing.numpy(force=True)]
        if isinstance(thing, ModuleType):
            self.packages.add(thing.__name__.partition(".")[0])
            return [thing.__name__]
        if hasattr(type(thing), "cache_clear") and thing.__module__ == MAIN:
            raise pickle.PicklingError(f"{thing.__name__} is cached")
        if not isinstance(thing, type | FunctionType):
            return None
        if thing.__module__ != MAIN and "<" not in thing.__qualname__:
            self.packages.add((thing.__module__ or "builtins").partition(".")[0])
            return [thing.__module__, thing.__qualname__]
        if isinstance(thing, type):
            own = {
                k: v for k, v in vars(thing).items() if not k.startswith(("__", "_abc")) or isinstance(v, FunctionType)
            }
            return [thing.__name__, thing.__bases__, {key: value for key, value in own.items() if key != "__repr__"}]
        used = {name: thing.__globals__[name] for name in _names(thing.__code__) if name in thing.__globals__}
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used]


def _names(code: CodeType) -> list[str]:
    """Of the globals that it reads."""
    own = [step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return [*own, *(name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))]
