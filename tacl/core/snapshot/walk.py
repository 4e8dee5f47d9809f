"""Walks from some objects to all that they refer to, and saves the state of each."""

from __future__ import annotations

import copy
import gc
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from queue import SimpleQueue
from types import FunctionType, GeneratorType, ModuleType
from typing import Any

import numpy as np

from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch
from tacl.core.snapshot import kinds, pieces
from tacl.core.snapshot.pickles import Pickles

_BYTES_PER_FLOAT = 8


class Snapshot:
    """The present state of `objects` and of all that they refer to.

    That includes containers, attributes, closures, tensors with their gradients and hooks, arrays and random
    generators. Of user code, but not of libraries, it also includes class attributes and the globals that it names.

    Args:
        objects: Where to start.
        constants: Objects that are known not to change, and need no copy.

    Raises:
        InputError: If the objects hold an iterator whose position can't be put back, such as a Python generator.

    Examples:
        >>> weights = torch.zeros(2)
        >>> state = {"weights": weights, "memory": []}
        >>> snapshot = Snapshot([state])
        >>> state["weights"] += 1
        >>> state["memory"].append("a batch")
        >>> snapshot.restore()
        >>> state, state["weights"] is weights
        ({'weights': tensor([0., 0.]), 'memory': []}, True)
    """

    def __init__(self, objects: Iterable[object], constants: Iterable[object] = ()) -> None:
        self._pieces: list[pieces.Piece] = []
        self._natives: list[object] = []  # The objects that keep their state in C.
        self._storages: set[int] = set()
        pending = list(objects)
        visited = {id(obj): obj for obj in constants}  # It keeps the objects alive, so that no id is used twice.
        while pending:
            obj = pending.pop()
            if id(obj) not in visited and not isinstance(obj, kinds.IMMUTABLE):
                visited[id(obj)] = obj
                pending.extend(self._save(obj))
        self._pickles = Pickles(visited)
        for obj in self._natives:
            if not self._pickles.add(obj) and isinstance(obj, Iterator | SimpleQueue):
                raise _cannot_rewind(obj)

    def has_changed(self) -> bool:
        """Return whether any of the state differs from the snapshot."""
        return bool(self._pickles.changed()) or any(piece.has_changed() for piece in self._pieces)

    def restore(self) -> None:
        """Put all the state back. This can be repeated."""
        changed = self._pickles.changed()
        for piece in self._pieces:
            piece.restore()
        if not changed:
            return
        # Whatever holds an object that can't be rewound in place gets a new one instead.
        replacement = self._pickles.replacer(changed)
        for piece in self._pieces:
            if isinstance(piece, pieces.References):
                with_replacements = copy.copy(piece)
                with_replacements.saved = [replacement(obj) for obj in piece.saved]
                with_replacements.restore()

    def bytes_changed_since(self, earlier: Snapshot) -> int:
        """Return the size of the tensors, arrays and floats here that are new or have changed since `earlier`.

        Gradients are left out, because the next step does not need them.
        """
        ignored = {piece.address for piece in earlier._pieces if not piece.has_changed()}
        autograd_states = [piece for piece in self._pieces if isinstance(piece, pieces.AutogradState)]
        gradients = [state.owner.grad for state in autograd_states if state.owner.grad is not None]
        ignored |= {grad.untyped_storage().data_ptr() for grad in gradients if grad.layout == torch.strided}
        new_floats = len(self._float_ids() - earlier._float_ids())
        return _BYTES_PER_FLOAT * new_floats + sum(
            piece.nbytes for piece in self._pieces if piece.address not in ignored
        )

    def _float_ids(self) -> set[int]:
        references = (piece for piece in self._pieces if isinstance(piece, pieces.References))
        return {id(value) for piece in references for value in piece.saved if isinstance(value, float)}

    def _save(self, obj: Any) -> Iterable[object]:
        """Save the state that `obj` itself holds, and return the objects that it refers to."""
        cls: type = type(obj)
        if isinstance(obj, ModuleType):
            names = (
                [name for name in vars(obj) if not name.startswith("__")] if kinds.is_user_code(obj.__name__) else []
            )
            return self._add(pieces.Globals(vars(obj), names))
        if isinstance(obj, type):
            return [*self._add(pieces.ClassMembers(obj)), *obj.__bases__] if kinds.is_user_code(obj.__module__) else []
        if isinstance(obj, FunctionType):
            return self._save_function(obj)
        if isinstance(obj, torch.Tensor):
            return self._save_tensor(obj)
        if isinstance(obj, np.ndarray):
            if obj.flags.writeable:
                self._pieces.append(pieces.Array(obj))
            return obj.flat if obj.dtype == object else []
        if isinstance(obj, GeneratorType) and not obj.gi_frame:
            return []  # It has ended.
        if kinds.belongs_to_outside_world(cls) or kinds.runs_a_thread(obj):
            return []
        if random_state := pieces.RandomState.of(obj):
            self._pieces.append(random_state)
            return []
        if kinds.has_native_state(obj):
            self._natives.append(obj)
            return gc.get_referents(obj) if isinstance(obj, Iterator) and cls is not GeneratorType else []

        referred = [getattr(obj, "__dict__", None), cls, *kinds.referents(obj)]
        if isinstance(obj, dict):
            referred += self._add(pieces.Items(obj))
        elif isinstance(obj, list | deque | set):
            referred += self._add(pieces.Elements(obj))
        for name in kinds.attributes_outside_dict(cls):
            referred += self._add(pieces.Attribute(obj, name))
        return referred

    def _save_function(self, function: FunctionType) -> list[Any]:
        referred: list[Any] = [function.__closure__, function.__kwdefaults__, vars(function)]
        referred += self._add(pieces.Attribute(function, "__defaults__"))
        if kinds.is_user_code(function.__globals__.get("__name__", "")):
            names = kinds.names_in(function.__code__)
            referred += self._add(pieces.Globals(function.__globals__, names))
            referred += [sys.modules.get(name) for name in names]  # It may import these when it is called.
        return referred

    def _save_tensor(self, tensor: Tensor) -> list[Any]:
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return []  # It is left over from `vmap` or `grad`, and has no memory of its own.
        if tensor.layout != torch.strided:
            self._pieces.append(pieces.SparseTensor(tensor))
            return []
        self._pieces.append(pieces.TensorView(tensor))
        storage = tensor.data.untyped_storage()
        if storage.data_ptr() and storage.data_ptr() not in self._storages:
            self._storages.add(storage.data_ptr())
            self._pieces.append(pieces.Storage(storage))
        referred: list[Any] = [vars(tensor)]
        if tensor.is_leaf:
            referred += self._add(pieces.AutogradState(tensor))
        return referred

    def _add(self, references: pieces.References) -> list[Any]:
        """Keep a piece, and return the objects that it refers to."""
        self._pieces.append(references)
        return references.saved


def _cannot_rewind(obj: object) -> InputError:
    what = f"the generator {obj.__qualname__}" if isinstance(obj, GeneratorType) else f"a {type(obj).__qualname__}"
    return InputError(
        f"The learner holds {what}, so evaluating it would change it. Keep a list, or a counter, instead. In place of "
        "a DataLoader's iterator, draw each batch from the data set by its indices."
    )
