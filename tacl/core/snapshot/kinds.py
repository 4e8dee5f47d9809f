"""Sorts objects into the user's and the libraries', and finds those whose state is out of Python's reach."""

import gc
import sys
from collections import deque
from collections.abc import Iterator
from functools import cache
from threading import Thread
from types import CellType, CodeType, MemberDescriptorType

import numpy as np

from tacl.core.code_objects import with_nested_code
from tacl.core.lazy import torch

IMMUTABLE = (int, float, complex, str, bytes, range, np.generic, np.dtype, CodeType, type(None))

_OUTSIDE_WORLD = (
    *("_io", "_thread", "asyncio", "concurrent", "logging", "multiprocessing", "socket", "threading"),
    *("tqdm", "torch._dynamo", "torch._inductor", "torch.fx"),
)
# The types through which a Python object points to the memory of a C library, such as XGBoost's.
_HANDLES = ("c_void_p", "PyCapsule", "SwigPyObject")


@cache
def is_user_code(module: str) -> bool:
    """Return whether a module belongs to neither Python, nor tacl, nor an installed package."""
    package = module.partition(".")[0]
    if package == "__main__":
        return True
    if package == "tacl" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return "site-packages" not in file and "dist-packages" not in file


@cache
def belongs_to_outside_world(cls: type) -> bool:
    """Return whether instances of `cls` deal with files, other threads or a compiler. What they do can't be undone."""
    if issubclass(cls, torch.nn.Module):  # A compiled module still holds the user's own.
        return False
    return any(f"{base.__module__}.".startswith(f"{name}.") for base in cls.__mro__ for name in _OUTSIDE_WORLD)


def runs_a_thread(obj: object) -> bool:
    """Return whether `obj` is a library's object with a thread, such as a log's writer, that may use its state."""
    attributes = getattr(obj, "__dict__", {}).values()
    return any(isinstance(value, Thread) for value in attributes) and not is_user_code(type(obj).__module__)


def referents(obj: object) -> list[object]:
    """Return the objects that `obj` holds, and that are safe to write to."""
    found = gc.get_referents(obj)
    if type(obj).__name__ == "_lru_cache_wrapper":  # Its table must stay in step with a linked list in C.
        return [part for part in found if not _is_table_of_lru_cache(part)]
    return found


def _is_table_of_lru_cache(obj: object) -> bool:
    return type(obj) is dict and all(type(entry).__name__ == "_lru_list_elem" for entry in obj.values())


def has_native_state(obj: object) -> bool:
    """Return whether `obj` keeps its state in C, where only pickling can reach it."""
    if isinstance(obj, dict | list | deque | set | tuple):
        return False
    if hasattr(obj, "__dict__"):
        return any(type(value).__name__ in _HANDLES for value in vars(obj).values())
    if hasattr(type(obj), "__slots__"):
        return False
    return isinstance(obj, Iterator | bytearray) or type(obj).__module__ != "builtins"


@cache
def attributes_outside_dict(cls: type) -> list[str]:
    """Return the attributes of a class's instances that can be assigned, and are not in their `__dict__`."""
    if cls is CellType:
        return ["cell_contents"]
    if issubclass(cls, torch.nn.modules.lazy.LazyModuleMixin):  # It changes its class at its first call.
        return ["__class__"]
    with_slots = [base for base in cls.__mro__ if "__slots__" in vars(base)]
    return [name for base in with_slots for name, member in vars(base).items() if type(member) is MemberDescriptorType]


@cache
def names_in(code: CodeType) -> list[str]:
    """Return the names of the globals, attributes and modules that `code` or a function inside it uses."""
    return list(dict.fromkeys(name for each in with_nested_code(code) for name in each.co_names))
