"""All that Python code could read besides its tensor inputs, as bytes. A trace holds while they stay the same."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterable
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from tacl.core import Tensor, torch
from tacl.fast.compiled.expressions import NotCompilableError

# What these compute follows from their arguments. A clock or a file would not.
_PURE = {"torch", "torchvision", "tacl", "numpy", "math", "builtins", "abc", "collections", "copyreg", "dataclasses"}
_PURE |= {"enum", "functools", "_functools", "itertools", "operator", "_operator", "typing"}


def fingerprint(root: object, inputs: Iterable[Tensor]) -> bytes:
    """Follows attributes, and in users' code also class attributes, closures and the globals that it names."""
    content = io.BytesIO()
    _Pickler(content, {id(tensor) for tensor in inputs}).dump(root)
    return content.getvalue()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, inputs: set[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.inputs = inputs

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type | FunctionType | BuiltinFunctionType):
            return NotImplemented if _is_pure(thing.__module__) and not _closes(thing) else _holding(_reach(thing))
        if isinstance(thing, torch.nn.Module):  # most of its attributes are empty tables of hooks
            return _holding([type(thing), {name: value for name, value in vars(thing).items() if not _is_empty(value)}])
        if isinstance(thing, torch.Tensor):
            values = None if id(thing) in self.inputs else thing.numpy(force=True).tobytes()
            return _holding([tuple(thing.shape), str(thing.dtype), thing.requires_grad, values])
        if isinstance(thing, property | staticmethod | classmethod):
            return _holding([thing.fget if isinstance(thing, property) else thing.__func__])
        return _holding([thing.__name__]) if isinstance(thing, ModuleType) else NotImplemented


def _holding(parts: list[Any]) -> tuple[Any, ...]:
    return list, (), None, iter(parts)  # pickle notes the object before its parts, so cycles end


def _is_pure(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _PURE and not (module or "").startswith("numpy.random")


def _is_empty(value: object) -> bool:
    return isinstance(value, dict | set) and not value


def _closes(thing: Any) -> bool:
    """A library's decorator or inner function may hold a user's."""
    return isinstance(thing, FunctionType) and ("<" in thing.__qualname__ or hasattr(thing, "__wrapped__"))


def _reach(thing: Any) -> list[Any]:
    if isinstance(thing, type):
        own = {
            name: value
            for name, value in vars(thing).items()
            if name == "__call__" or not name.startswith(("__", "_abc"))
        }
        return [thing.__qualname__, thing.__bases__, own]
    if isinstance(thing, BuiltinFunctionType):
        raise NotCompilableError(f"it calls {thing.__qualname__}, which may answer differently each time")
    codes = _with_inner_functions(thing.__code__)
    cells = [cell.cell_contents for cell in thing.__closure__ or ()]
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    found = [] if _is_pure(thing.__globals__.get("__name__")) else [thing.__globals__.get(name) for name in names]
    modules = [each for each in (*found, *cells) if isinstance(each, ModuleType)]
    for module in modules:
        for value in (vars(module).get(name) for name in names):
            if not isinstance(value, ModuleType):
                found += [] if _is_pure(module.__name__) else [value]
            elif value not in modules:
                modules.append(value)
    bodies = [
        (code.co_code, code.co_names, [c for c in code.co_consts if not isinstance(c, CodeType)]) for code in codes
    ]
    return [bodies, thing.__defaults__, thing.__kwdefaults__, vars(thing), cells, found]


def _with_inner_functions(code: CodeType) -> list[CodeType]:
    return [code, *(c for inner in code.co_consts if isinstance(inner, CodeType) for c in _with_inner_functions(inner))]
