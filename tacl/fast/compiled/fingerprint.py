"""Fingerprints of the Python state that traced code could read.

A trace sees only tensor operations. Everything else that the code read, such as an attribute, a global or a closure
variable, is baked into it. So a trace stays valid only while that state is the same, and comparing fingerprints tells
whether it is.

A fingerprint is a pickle that is never loaded. Pickle already walks the attributes of objects. The pickler here also
looks inside the functions and classes of user code, which pickle would store only by name.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterable
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from tacl.core import Tensor, torch
from tacl.fast.compiled.expressions import NotCompilableError

# These packages' functions are trusted to depend only on their arguments, and not on a clock or a file.
_PURE_PACKAGES = {"torch", "torchvision", "tacl", "numpy", "math", "builtins", "abc", "collections", "copyreg"}
_PURE_PACKAGES |= {"dataclasses", "enum", "functools", "_functools", "itertools", "operator", "_operator", "typing"}


def fingerprint(root: object, inputs: Iterable[Tensor]) -> bytes:
    """Return bytes that change whenever the state that is reachable from `root` changes.

    It follows attributes and, in user code, also class attributes, closures and the globals that the code names.

    Args:
        root: The objects whose code is traced.
        inputs: Tensors that are inputs of the trace. Their shapes and dtypes count, but their values don't.

    Raises:
        NotCompilableError: If the code can reach a built-in function that may be impure, such as `time.time`.
    """
    content = io.BytesIO()
    _FingerprintPickler(content, {id(tensor) for tensor in inputs}).dump(root)
    return content.getvalue()


class _FingerprintPickler(pickle.Pickler):
    """A pickler that replaces code, modules and tensors with lists of the parts that affect a trace."""

    def __init__(self, file: io.BytesIO, input_ids: set[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.input_ids = input_ids

    def reducer_override(self, obj: Any) -> Any:
        """Return how to pickle `obj`, or NotImplemented to pickle it as usual."""
        if isinstance(obj, type | FunctionType | BuiltinFunctionType):
            if _is_pure(obj.__module__) and not _may_wrap_user_code(obj):
                return NotImplemented
            if isinstance(obj, BuiltinFunctionType):
                raise NotCompilableError(f"it calls {obj.__qualname__}, whose result may differ between calls")
            return _as_list(_class_parts(obj) if isinstance(obj, type) else _function_parts(obj))
        if isinstance(obj, torch.nn.Module):
            # Most of a module's attributes are empty tables of hooks, so leaving those out saves time.
            attributes = {name: value for name, value in vars(obj).items() if not _is_empty(value)}
            return _as_list([type(obj), attributes])
        if isinstance(obj, torch.Tensor):
            values = None if id(obj) in self.input_ids else obj.numpy(force=True).tobytes()
            return _as_list([tuple(obj.shape), str(obj.dtype), obj.requires_grad, values])
        if isinstance(obj, property):
            return _as_list([obj.fget])
        if isinstance(obj, staticmethod | classmethod):
            return _as_list([obj.__func__])
        if isinstance(obj, ModuleType):
            return _as_list([obj.__name__])
        return NotImplemented


def _as_list(parts: list[Any]) -> tuple[Any, ...]:
    """Return a `__reduce__` tuple that pickles an object as the list `parts`.

    In this form pickle memoizes the object before it visits the parts, so reference cycles terminate.
    """
    return list, (), None, iter(parts)


def _is_pure(module_name: str | None) -> bool:
    name = module_name or ""
    return name.partition(".")[0] in _PURE_PACKAGES and not name.startswith("numpy.random")


def _is_empty(value: object) -> bool:
    return isinstance(value, dict | set) and not value


def _may_wrap_user_code(obj: Any) -> bool:
    """Return whether `obj` is an inner function, a lambda or a decorated function. A library's may hold user code."""
    return isinstance(obj, FunctionType) and ("<" in obj.__qualname__ or hasattr(obj, "__wrapped__"))


def _class_parts(cls: type) -> list[Any]:
    """Return a class's name, bases and attributes. Of its special attributes, only `__call__` is included."""
    attributes = {
        name: value for name, value in vars(cls).items() if name == "__call__" or not name.startswith(("__", "_abc"))
    }
    return [cls.__qualname__, cls.__bases__, attributes]


def _function_parts(function: FunctionType) -> list[Any]:
    """Return a function's bytecode and the values that it could read: defaults, attributes, closure and globals."""
    codes = _with_inner_functions(function.__code__)
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    names = dict.fromkeys(name for code in codes for name in code.co_names)  # of globals and of attributes
    global_values = []
    if not _is_pure(function.__globals__.get("__name__")):
        global_values = [function.__globals__.get(name) for name in names]
    global_values += _module_attributes([*global_values, *closure], names)

    bodies = []
    for code in codes:
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        bodies.append((code.co_code, code.co_names, constants))
    return [bodies, function.__defaults__, function.__kwdefaults__, vars(function), closure, global_values]


def _module_attributes(values: list[Any], names: Iterable[str]) -> list[Any]:
    """Return the attributes called `names` of the impure Python modules among `values`, such as `config.SCALE`."""
    attributes = []
    modules = [value for value in values if isinstance(value, ModuleType)]
    for module in modules:  # the list grows as submodules are found, as in `np.random.rand`
        for name in names:
            attribute = vars(module).get(name)
            if isinstance(attribute, ModuleType):
                if attribute not in modules:
                    modules.append(attribute)
            elif not _is_pure(module.__name__):
                attributes.append(attribute)
    return attributes


def _with_inner_functions(code: CodeType) -> list[CodeType]:
    """Return `code` and the code of all functions nested in it."""
    codes = [code]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            codes += _with_inner_functions(constant)
    return codes
