"""The pieces of a snapshot. Each saves one sort of state when it is made, and can put it back in place."""

from __future__ import annotations

import operator
import pickle
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from tacl.core.lazy import Tensor, torch

_MISSING = object()  # The value of a name that is not defined.


class Piece(ABC):
    """Some state, as it was when this object was made.

    Attributes:
        address: Where its values are, if it holds those of a tensor or an array.
        nbytes: The size of those values.
    """

    address: int | None = None
    nbytes = 0

    @abstractmethod
    def has_changed(self) -> bool:
        """Return whether the state is different now."""

    @abstractmethod
    def put_back(self) -> None:
        """Write the saved state back."""

    def restore(self) -> None:
        """Write the saved state back if it has changed."""
        if self.has_changed():
            self.put_back()


class References(Piece):
    """Which objects an `owner` refers to. The state of those objects is in other pieces."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        self.saved = self.read()

    @abstractmethod
    def read(self) -> list[Any]:
        """Return the objects that the owner refers to now."""

    def has_changed(self) -> bool:
        now = self.read()
        return len(now) != len(self.saved) or not all(map(operator.is_, now, self.saved))


class Elements(References):
    """The elements of a list, a deque or a set."""

    def read(self) -> list[Any]:
        return list(self.owner)

    def put_back(self) -> None:
        self.owner.clear()
        if isinstance(self.owner, set):
            self.owner.update(self.saved)
        else:
            self.owner.extend(self.saved)


class Items(References):
    """The keys and values of a dict, in their order."""

    def read(self) -> list[Any]:
        return list(chain.from_iterable(self._mapping().items()))

    def put_back(self) -> None:
        mapping = self._mapping()
        mapping.clear()
        for key, value in self._saved_items().items():
            mapping[key] = value

    def _mapping(self) -> Any:
        return self.owner

    def _saved_items(self) -> dict[Any, Any]:
        return dict(zip(self.saved[::2], self.saved[1::2], strict=True))


class ClassMembers(Items):
    """The attributes of a class."""

    def put_back(self) -> None:
        members = self._saved_items()
        for name in vars(self.owner).keys() - members.keys():
            delattr(self.owner, name)
        for name, member in members.items():
            if vars(self.owner).get(name, _MISSING) is not member:
                setattr(self.owner, name, member)

    def _mapping(self) -> Any:
        return vars(self.owner)


class Globals(References):
    """Some of the names in a module's namespace."""

    def __init__(self, namespace: Mapping[str, Any], names: Iterable[str]) -> None:
        self._names = list(names)
        super().__init__(namespace)

    def read(self) -> list[Any]:
        return [self.owner.get(name, _MISSING) for name in self._names]

    def put_back(self) -> None:
        for name, value in zip(self._names, self.saved, strict=True):
            if value is _MISSING:
                self.owner.pop(name, None)
            else:
                self.owner[name] = value


class Attribute(References):
    """An attribute that is not in its owner's `__dict__`, such as a slot."""

    def __init__(self, owner: object, name: str) -> None:
        self._name = name
        super().__init__(owner)

    def read(self) -> list[Any]:
        try:
            return [getattr(self.owner, self._name)]
        except (AttributeError, ValueError):  # An empty cell of a closure raises the second.
            return []

    def put_back(self) -> None:
        if self.saved:
            object.__setattr__(self.owner, self._name, self.saved[0])
        else:
            object.__delattr__(self.owner, self._name)


class AutogradState(References):
    """A leaf tensor's class, which a lazy parameter changes, and its `requires_grad`, gradient and gradient hooks.

    They are one piece because a replay memory can hold thousands of tensors.
    """

    _HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")
    _ATTRIBUTES = ("__class__", "requires_grad", "grad")
    _get_all = operator.attrgetter(*_ATTRIBUTES, *_HOOKS)

    def read(self) -> list[Any]:
        return list(self._get_all(self.owner))

    def put_back(self) -> None:
        saved = dict(zip((*self._ATTRIBUTES, *self._HOOKS), self.saved, strict=True))
        for name in self._ATTRIBUTES:
            if getattr(self.owner, name) is not saved[name]:
                object.__setattr__(self.owner, name, saved[name])
        for name in self._HOOKS:
            # torch makes the dict of hooks when the first one is registered, and keeps it from then on.
            if saved[name] is None and getattr(self.owner, name):
                getattr(self.owner, name).clear()


class TensorView(Piece):
    """Which memory a tensor shows, and in which shape. Assigning to `tensor.data` changes that."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self._data = tensor.data

    def has_changed(self) -> bool:
        now, then = self._tensor.data, self._data
        return (now.data_ptr(), now.shape, now.stride()) != (then.data_ptr(), then.shape, then.stride())

    def put_back(self) -> None:
        self._tensor.data = self._data


class Storage(Piece):
    """The bytes behind a tensor, and behind all its views."""

    def __init__(self, storage: torch.UntypedStorage) -> None:
        self._bytes = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        self._saved = self._bytes.clone()
        self.address = storage.data_ptr()
        self.nbytes = storage.nbytes()

    def has_changed(self) -> bool:
        return not torch.equal(self._bytes, self._saved)

    def put_back(self) -> None:
        self._bytes.copy_(self._saved)


class SparseTensor(Piece):
    """The values of a sparse tensor, which has no single storage."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self._version = tensor._version
        self._saved = tensor.detach().clone()

    def has_changed(self) -> bool:
        return bool(self._tensor._version != self._version)

    def put_back(self) -> None:
        with torch.no_grad():
            self._tensor.copy_(self._saved)


class Array(Piece):
    """The values of a NumPy array."""

    def __init__(self, array: np.ndarray) -> None:
        self._array = array
        self._saved = array.copy()
        self.address = id(array)
        self.nbytes = array.nbytes

    def has_changed(self) -> bool:
        return self._array.shape != self._saved.shape or self._array.tobytes() != self._saved.tobytes()

    def put_back(self) -> None:
        if self._array.shape != self._saved.shape:
            self._array.resize(self._saved.shape, refcheck=False)
        np.copyto(self._array, self._saved)


class RandomState(Piece):
    """The state of a random generator."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], Any]) -> None:
        self._read = read
        self._write = write
        self._saved = read()

    @classmethod
    def of(cls, obj: object) -> RandomState | None:
        """Return the state of a generator of torch, Python or NumPy, or None if `obj` is something else."""
        if isinstance(obj, torch.Generator):
            return cls(lambda: obj.get_state().numpy(), lambda state: obj.set_state(torch.from_numpy(state)))
        if isinstance(obj, random.Random) and not isinstance(obj, random.SystemRandom):
            return cls(obj.getstate, obj.setstate)
        if isinstance(obj, np.random.RandomState):
            return cls(lambda: obj.get_state(legacy=False), obj.set_state)
        if isinstance(obj, np.random.Generator):
            return cls(lambda: obj.bit_generator.state, lambda state: setattr(obj.bit_generator, "state", state))
        return None

    def has_changed(self) -> bool:
        return pickle.dumps(self._read()) != pickle.dumps(self._saved)

    def put_back(self) -> None:
        self._write(self._saved)
