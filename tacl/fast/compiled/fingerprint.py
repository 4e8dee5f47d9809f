"""Shows that a step is pure, by finding everything that its code can read.

A trace sees only tensor operations. Whatever else the code reads, such as an attribute or a global, becomes a constant
of the program. So a step is compiled only if all of that is known, and its program is used only while all of that stays
the same.

The search starts at the model and the What & How, and runs none of their code. It visits:

    of an object            its class, all of its attributes, and its items
    of a class              each attribute whose name any visited function uses, and its special methods, such as
                            `__getitem__`. Its constructor counts only if the step may call the class
    of a user's function    its defaults, and the globals and closure variables that its bytecode uses
    of a library function   its closure and, for torch's layers and our What & Hows, the functions that it names

Each value must be of a kind that is handled here, and each library function that user code can reach must be listed in
`known_code`. Anything else raises `NotCompilableError`.
"""

from __future__ import annotations

import builtins
import hashlib
import inspect
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable
from functools import partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np

from tacl.core import Tensor, torch
from tacl.core.code_objects import with_nested_code
from tacl.fast.compiled import known_code
from tacl.fast.compiled.bytecode import Reference, behaviour_of, names_in
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.origins import global_hook_tables, module_of
from tacl.fast.watchlist import Watchlist
from tacl.model import Batch, Model

# The methods that `MetaModel` and autograd call.
_ENTRY_POINTS = ("what", "how", "batch_loss", "forward", "backward", "setup_context", "jvp", "vmap")
# These count only if the step may create an object of their class. Most are impure, and run before any step.
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
# The special attributes of a class that no instruction and no pure function calls on an existing object.
_NOT_CALLED_IMPLICITLY = {
    *("__del__", "__init_subclass__", "__subclasshook__", "__set_name__", "__dir__"),
    *("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__copy__", "__deepcopy__", "__replace__"),
    *("__dict__", "__weakref__", "__annotate__", "__annotate_func__"),
}
_IMMUTABLE_TYPE_FLAG = 1 << 8  # CPython's Py_TPFLAGS_IMMUTABLETYPE


class Fingerprint(NamedTuple):
    """All the Python state that a step can read, apart from the inputs of its program.

    Attributes:
        digest: A hash of that state. Steps with the same digest compute the same function of their inputs.
        watchlist: Tells quickly whether the digest may be outdated.
    """

    digest: bytes
    watchlist: Watchlist


def fingerprint(model: Model, what_how: object, tensors: Iterable[Tensor], floats: Collection[str]) -> Fingerprint:
    """Return the fingerprint of the step of `what_how` on `model`.

    Args:
        model: The network and its loss.
        what_how: The What & How.
        tensors: The network's parameters and buffers that are inputs of the program. Their values don't count.
        floats: The names of the What & How's attributes that are inputs of the program. Their values don't count.

    Raises:
        NotCompilableError: If the step can reach code or data that is not known to be pure.
    """
    search = _Search(model.network, tensors)
    search.visit_torch_settings()
    # The trace runs on shallow copies of these two, with the inputs in place. Code that reaches an original in another
    # way, as through a closure, reads constants. So the originals are not marked as seen, and would be visited in full.
    search.visit_instance(model, inputs=["initial"])
    search.visit_instance(what_how, inputs=floats)
    search.visit_class(Batch)
    search.visit_class(torch.Tensor)
    search.visit_class_attributes()
    digest = hashlib.sha256(repr(search.description).encode()).digest()
    return Fingerprint(digest, search.watchlist)


class _Search:
    """Visits the values that a step can read.

    Attributes:
        description: What has been found, as strings, numbers and bytes. It holds no addresses, so that equal networks
            of different runs have equal descriptions.
        watchlist: Every mutable place that the description was read from.
    """

    def __init__(self, network: torch.nn.Module, input_tensors: Iterable[Tensor]) -> None:
        self.description: list[object] = []
        self.watchlist = Watchlist()
        self._input_positions = {id(tensor): position for position, tensor in enumerate(input_tensors)}
        # A trace replaces the inputs only in these tables. Any other reference to a weight yields a constant.
        self._input_tables = {id(table) for layer in network.modules() for table in (layer._parameters, layer._buffers)}
        self._seen: dict[int, tuple[int, object]] = {}  # holds on to each object, so that its id is not reused
        self._attribute_names = set(_ENTRY_POINTS)
        self._unvisited_attributes: dict[type, dict[str, Any]] = {}
        self._callable_classes: set[type] = set()  # those that user code can get hold of, and their bases
        self._classes_with_class_methods: set[type] = set()  # such a method can call its class or any subclass
        self._can_call_any_class = False  # as in type(self)(...)

    def visit(self, value: Any) -> None:
        """Visit a value that user code can get hold of."""
        if known_code.is_constant(value):
            self.description.append(repr(value))
        elif isinstance(value, type):
            self.visit_class(value)
            self._can_call_any_class |= value is type
            if not known_code.is_library(value):
                self._callable_classes.update(value.__mro__)
        elif isinstance(value, FunctionType) and known_code.is_library(value):
            _require_pure(value)
            self._visit_library_function(value, visit_closure=self.visit)
        elif type(value) is tuple:  # whether equal tuples are one object is an accident, which must not count
            self._visit_all("tuple", value)
        elif self._is_new(value):
            self._visit_new(value)

    def visit_torch_settings(self) -> None:
        """Visit the process-wide state that changes what any network computes."""
        self.visit(self.watchlist.read(torch.get_default_dtype))
        if self.watchlist.read(torch.is_autocast_enabled, "cpu"):
            raise NotCompilableError("it runs under autocast")
        self._visit_all("global hooks", global_hook_tables())

    def visit_instance(self, instance: Any, inputs: Collection[str] = ()) -> None:
        """Visit an object's class, its items and its attributes, except for the values of those named in `inputs`."""
        cls = type(instance)
        if not _is_immutable(cls):  # an object can be given another class, as a parametrization does, or another dict
            self.watchlist.read(type, instance)
            if cls.__dictoffset__:
                self.watchlist.read(vars, instance)
        if not all(map(known_code.has_visible_state, cls.__mro__)):
            raise NotCompilableError(f"it can reach an instance of {_full_name(cls)}, whose state can't be watched")
        self.visit_class(cls)
        if isinstance(instance, dict):
            self._visit_dict(instance)
        elif isinstance(instance, tuple | list | deque | set | frozenset):
            self._visit_all("items", self.watchlist.read_items(instance))
        elif isinstance(instance, int | float | str):  # such as a member of an IntEnum
            self.visit(instance.__getnewargs__())

        if cls.__dictoffset__:
            self._visit_attributes(instance, inputs)
        for base in cls.__mro__:
            if not known_code.is_library(base):
                slots = [name for name, slot in vars(base).items() if isinstance(slot, MemberDescriptorType)]
                self._visit_all("slots", [self.watchlist.read(getattr, instance, name, None) for name in slots])

    def visit_class(self, cls: type) -> None:
        """Visit a class and its bases. Their attributes wait for `visit_class_attributes`."""
        if not self._is_new(cls):
            return
        if known_code.is_library(cls) or _is_immutable(cls):
            _require_pure(cls)
        self.description.append((_full_name(cls), len(cls.__bases__)))
        if not _is_immutable(cls):
            self.watchlist.read_items(vars(cls).values())
            self._unvisited_attributes[cls] = dict(vars(cls))
        for base in (*cls.__bases__, type(cls)):
            self.visit_class(base)

    def visit_class_attributes(self) -> None:
        """Visit the attributes that the step can use, of all classes so far. Each may bring more names and classes."""
        while usable := self._usable_class_attributes():
            for cls, name in usable:
                value = self._unvisited_attributes[cls].pop(name)
                self.description.append((self._seen[id(cls)][0], name))
                if known_code.is_library(cls) and (callable(value) or hasattr(value, "__get__")):
                    self._visit_from_library(value)
                elif not _is_generated(name, value):
                    self.visit(value)
                    if isinstance(value, classmethod):
                        self._classes_with_class_methods.add(cls)

    def _usable_class_attributes(self) -> list[tuple[type, str]]:
        return [
            (cls, name)
            for cls, attributes in self._unvisited_attributes.items()
            for name, value in attributes.items()
            if self._is_usable(cls, name, value)
        ]

    def _is_usable(self, cls: type, name: str, value: object) -> bool:
        """Return whether the step may use the attribute `name` of `cls`, as far as the search has come."""
        if not name.startswith("__"):
            return name in self._attribute_names
        if name in _CONSTRUCTORS:
            return self._may_construct(cls)
        return name in self._attribute_names or _is_called_implicitly(name, value)

    def _may_construct(self, cls: type) -> bool:
        if self._can_call_any_class or cls in self._callable_classes:
            return True
        return any(other in cls.__mro__ or cls in other.__mro__ for other in self._classes_with_class_methods)

    def _is_new(self, value: object) -> bool:
        """Mark `value` as seen, and return True. If it was seen before, describe it by its position instead."""
        if id(value) in self._seen:
            self.description.append(self._seen[id(value)][0])
            return False
        self._seen[id(value)] = (len(self._seen), value)
        return True

    def _visit_new(self, value: Any) -> None:
        """Visit an object for the first time, in the way that suits its type."""
        cls = type(value)
        if cls is FunctionType:
            self._visit_user_function(value)
        elif cls is MethodType:
            self._visit_all("method", [value.__func__, value.__self__])
        elif cls is partial:
            self._visit_all("partial", [value.func, value.args, value.keywords])
        elif cls is property:
            self._visit_all("property", [value.fget, value.fset, value.fdel])
        elif cls in (staticmethod, classmethod):
            self._visit_all(cls.__name__, [value.__func__])
        elif cls is slice:
            self._visit_all("slice", [value.start, value.stop, value.step])
        elif cls in (torch.Tensor, torch.nn.Parameter):
            self.description.append(self.watchlist.read_content(_tensor_content, value))
            self._visit_attributes(value)
        elif (cls is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            self.description.append(self.watchlist.read_content(_array_content, value))
        elif cls in (MethodDescriptorType, WrapperDescriptorType):  # such as torch.Tensor.tanh
            self._use_attributes([value.__name__])
            self._visit_all(value.__name__, [value.__objclass__])
        elif cls is BuiltinFunctionType and not _is_unbound(value):  # such as settings.get, or random.random
            self._use_attributes([value.__name__])
            self._visit_all(value.__name__, [value.__self__])
        elif cls is BuiltinFunctionType or (known_code.is_library(cls) and inspect.isroutine(value)) or cls is np.ufunc:
            _require_pure(value)
            self.description.append(_full_name(value))
        elif get_origin(value) is not None:  # such as list[int], in the annotations of an inner function
            self._visit_all("annotation", [get_origin(value), *get_args(value)])
        elif isinstance(value, ModuleType):
            raise NotCompilableError(f"it uses the module {value.__name__} other than to read a named attribute")
        else:
            self.visit_instance(value)

    def _visit_all(self, label: str, values: Collection[object]) -> None:
        self.description.append((label, len(values)))
        for value in values:
            self.visit(value)

    def _visit_dict(self, table: dict[Any, Any]) -> None:
        self.description.append(("dict", len(table)))
        for key, value in self.watchlist.read_dict(table):
            self.visit(key)
            if id(table) in self._input_tables and id(value) in self._input_positions:
                position = self._input_positions[id(value)]
                self.description.append(("input", position, tuple(value.shape), str(value.dtype), value.requires_grad))
                self._visit_attributes(value)
            else:
                self.visit(value)

    def _visit_attributes(self, instance: object, inputs: Collection[str] = ()) -> None:
        attributes = self.watchlist.read_dict(vars(instance))
        self.description.append([name for name, _ in attributes])
        for name, value in attributes:
            if name in inputs:
                self.description.append("input")
            elif not known_code.is_special(name):
                self.visit(value)

    def _use_attributes(self, names: Collection[str]) -> None:
        """Note that user code uses attributes with these names, on objects of any class."""
        for name in names:
            if not known_code.is_watched_attribute(name):
                raise NotCompilableError(f"it uses the attribute {name}")
        self._attribute_names.update(names)
        self._can_call_any_class |= "__class__" in names

    def _visit_user_function(self, function: FunctionType) -> None:
        code = self.watchlist.read(getattr, function, "__code__")
        self.description.append(behaviour_of(code))
        try:
            names = names_in(code)
            self._use_attributes(names.attributes)
            for reference in names.references:
                self._visit_reference(function, reference)
            self.visit(self.watchlist.read(getattr, function, "__defaults__"))
            self.visit(self.watchlist.read(getattr, function, "__kwdefaults__"))
            self._visit_attributes(function)
        except NotCompilableError as error:
            raise NotCompilableError(f"in {code.co_qualname}, {error}") from None

    def _visit_reference(self, function: FunctionType, reference: Reference) -> None:
        """Visit the value of a dotted name. Of a Python module, that is only the attribute that is named."""
        variable, attributes, is_global = reference
        if is_global:
            value = self.watchlist.look_up(function.__globals__, variable)
            if variable not in function.__globals__:
                value = self._look_up(vars(builtins), variable)
        else:
            cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
            value = self.watchlist.read(getattr, cells[variable], "cell_contents")

        if value is torch:  # our proxy, which imports torch on first use
            value = sys.modules["torch"]
        while type(value) is ModuleType and attributes:
            value = self._look_up(vars(value), attributes[0])
            attributes = attributes[1:]
        self._use_attributes(attributes)
        is_implicit = variable == "__class__"  # the closure variable behind `super()`
        if isinstance(value, type) and (attributes or is_implicit) and "__init__" not in attributes:
            self.visit_class(value)  # its constructor can't run from here
        else:
            self.visit(value)

    def _look_up(self, namespace: dict[str, Any], name: str) -> Any:
        if name not in namespace:
            raise NotCompilableError(f"it uses {name}, which is not a plain variable of its module")
        return self.watchlist.look_up(namespace, name)

    def _visit_library_function(self, function: FunctionType, visit_closure: Callable[[Any], None]) -> None:
        """Visit what a user may have put in the way of a library's function: by wrapping, overriding or patching."""
        if not self._is_new(function):
            return
        self.description.append(_full_name(function))
        for cell in function.__closure__ or ():
            visit_closure(cell.cell_contents)
        if not known_code.is_followed(function):
            return
        names = dict.fromkeys(name for code in with_nested_code(function.__code__) for name in code.co_names)
        namespaces = (function.__globals__, vars(sys.modules["torch"]), vars(torch.nn.functional))
        for name in names:
            if known_code.is_special(name):
                continue
            self._attribute_names.add(name)
            for namespace in namespaces:
                if name in namespace:
                    self._visit_from_library(self.watchlist.look_up(namespace, name))

    def _visit_from_library(self, value: Any) -> None:
        """Visit a value that library code uses. The library's own parts are trusted, and need not be listed as pure."""
        if isinstance(value, FunctionType) and known_code.is_library(value):
            self._visit_library_function(value, visit_closure=self._visit_from_library)
        elif isinstance(value, staticmethod | classmethod):
            self._visit_from_library(value.__func__)
        elif isinstance(value, property):
            self._visit_from_library(value.fget)
        elif isinstance(value, BuiltinFunctionType | MethodDescriptorType | WrapperDescriptorType | type):
            self.description.append(_full_name(value))
        elif known_code.is_constant(value) or _may_run_user_code(value):
            self.visit(value)


def _require_pure(code: object) -> None:
    if not known_code.is_pure(code):
        raise NotCompilableError(f"it uses {_full_name(code)}, which is not known to be pure")


def _full_name(code: Any) -> str:
    name = getattr(code, "__qualname__", None) or getattr(code, "__name__", type(code).__name__)
    return f"{module_of(code)}.{name}".removeprefix("builtins.").lstrip(".")


def _is_immutable(cls: type) -> bool:
    """Return whether a class is written in C and can't be patched, like `dict`."""
    return bool(cls.__flags__ & _IMMUTABLE_TYPE_FLAG)


def _is_unbound(function: BuiltinFunctionType) -> bool:
    return function.__self__ is None or isinstance(function.__self__, ModuleType | type)


def _is_called_implicitly(name: str, value: object) -> bool:
    """Return whether a class attribute is a special method, which runs without being named, as `__getitem__` does."""
    is_code = callable(value) or hasattr(value, "__get__")
    return is_code and known_code.is_special(name) and name not in _NOT_CALLED_IMPLICITLY


def _is_generated(name: str, value: Any) -> bool:
    """Return whether Python made this attribute of a class, only to give access to the fields of its instances."""
    if isinstance(value, MemberDescriptorType) or type(value) is type(vars(Batch)["x"]):  # of slots, of a named tuple
        return True
    # The `__init__` of a dataclass does more: it calls default factories and `__post_init__`.
    code = getattr(inspect.unwrap(value), "__code__", None) if isinstance(value, FunctionType) else None
    return code is not None and code.co_qualname.startswith("__create_fn__.") and name != "__init__"


def _may_run_user_code(value: object) -> bool:
    if isinstance(value, FunctionType | MethodType | partial | torch.nn.Module):
        return True
    return not known_code.is_library(type(value))


def _tensor_content(tensor: Tensor) -> tuple[object, ...]:
    return "tensor", tensor.requires_grad, *_array_content(tensor.numpy(force=True))


def _array_content(array: np.ndarray | np.generic) -> tuple[object, ...]:
    return type(array).__name__, array.shape, array.dtype.str, array.tobytes()
