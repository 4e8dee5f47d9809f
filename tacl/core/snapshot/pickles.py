"""Saves the objects whose state only pickling can reach, such as an iterator or the model of a C library."""

from __future__ import annotations

import gc
import io
import pickle
from collections.abc import Callable, Mapping
from functools import partial
from types import BuiltinMethodType, MethodType, MethodWrapperType
from typing import Any, NamedTuple

# Immutable holders. If an object inside one is replaced, the holder must be rebuilt too.
_FIXED_HOLDERS = (tuple, frozenset, partial, MethodType, BuiltinMethodType, MethodWrapperType)


class _Pickle(NamedTuple):
    """One object's own state, and the `parts` that it refers to without a copy."""

    data: bytes
    parts: list[object]


class Pickles:
    """The state of objects that can't be rewound in place, and so are replaced by new ones.

    Args:
        known: All the objects of the snapshot, by their ids. A pickle refers to these and does not copy them, so that a
            new `itertools.cycle(networks)` yields the same networks.
    """

    def __init__(self, known: Mapping[int, object]) -> None:
        self._known = known
        self._saved: dict[int, _Pickle] = {}

    def add(self, obj: object) -> bool:
        """Save one of the known objects, and return whether it could be pickled."""
        if saved := self._pickle(obj):
            self._saved[id(obj)] = saved
        return saved is not None

    def changed(self) -> set[int]:
        """Return the ids of the objects whose state has changed."""
        now = {key: self._pickle(self._known[key]) for key in self._saved}
        return {key for key, pickled in now.items() if not pickled or pickled.data != self._saved[key].data}

    def replacer(self, changed: set[int]) -> Callable[[object], object]:
        """Return a function that gives an object as it was: a new one if it has `changed` or holds one that has."""
        replacements: dict[int, object] = {}

        def replacement(obj: object) -> object:
            key = id(obj)
            if key not in replacements:
                replacements[key] = obj  # This ends a cycle of references.
                if key in changed or any(replacement(part) is not part for part in self._fixed_parts(obj)):
                    saved = self._saved.get(key) or self._pickle(obj)
                    assert saved
                    replacements[key] = _Unpickler(saved.data, lambda part: replacement(self._known[part])).load()
            return replacements[key]

        return replacement

    def _fixed_parts(self, obj: object) -> list[Any]:
        """Return the objects that `obj` holds, and that can't be exchanged in place."""
        if saved := self._saved.get(id(obj)):
            return saved.parts
        return gc.get_referents(obj) if isinstance(obj, _FIXED_HOLDERS) else []

    def _pickle(self, obj: object) -> _Pickle | None:
        """Return the present state of `obj`, or None if it can't be pickled."""
        file = io.BytesIO()
        pickler = _Pickler(file, lambda part: part is not obj and id(part) in self._known)
        try:
            pickler.dump(obj)
        except (TypeError, ValueError, RuntimeError, AttributeError, pickle.PicklingError):
            return None
        return _Pickle(file.getvalue(), pickler.parts)


class _Pickler(pickle.Pickler):
    """Writes only the id of each object for which `is_part` is true, and lists those in `parts`."""

    def __init__(self, file: io.BytesIO, is_part: Callable[[object], bool]) -> None:
        super().__init__(file)
        self.parts: list[object] = []
        self._is_part = is_part

    def persistent_id(self, obj: object) -> int | None:
        if not self._is_part(obj):
            return None
        self.parts.append(obj)
        return id(obj)


class _Unpickler(pickle.Unpickler):
    """Reads what `_Pickler` wrote, and gets the parts from `part_by_id`."""

    def __init__(self, data: bytes, part_by_id: Callable[[int], object]) -> None:
        super().__init__(io.BytesIO(data))
        self._part_by_id = part_by_id

    def persistent_load(self, key: int) -> object:
        return self._part_by_id(key)
