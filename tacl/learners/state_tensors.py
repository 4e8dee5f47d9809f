"""Converts a custom learner's `state_dict()` to named tensors and back, so that it is stored without a pickle.

Each tensor or array becomes one named tensor. The nesting and all other values become JSON, in the tensor `structure`.
"""

from __future__ import annotations

import json
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

import numpy as np

from tacl.core import InputError, torch
from tacl.model import Batch, Params

_STRUCTURE = "structure"
# Types count exactly, because a subclass would come back without its behaviour.
_PLAIN_TYPES = (type(None), bool, int, float, str)
_SEQUENCES: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (dict, OrderedDict, Counter)}
_DEFAULT_FACTORIES: dict[str, Any] = {kind.__name__: kind for kind in (int, float, list, dict, set)}


def to_tensors(state: Any, device: torch.device) -> Params:
    """Return copies of the tensors in `state`, and its structure. `device` is that of the learner's network.

    Raises:
        InputError: If the state holds anything but tensors, arrays, numbers, strings, None and containers of those.
    """
    tensors: Params = {}

    def add(kind: str, tensor: torch.Tensor) -> list[Any]:
        name = str(len(tensors))
        tensors[name] = tensor.detach().clone()
        return [kind, name]

    def encode(value: Any, path: str) -> list[Any]:
        if torch.is_tensor(value) and value.layout == torch.strided:
            return add("on device" if value.device == device else "on cpu", value)
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            return add("array" if isinstance(value, np.ndarray) else "scalar", torch.from_numpy(np.array(value)))
        kind = type(value)
        if kind in _PLAIN_TYPES:
            return ["value", value]
        if kind in _SEQUENCES.values():
            return [kind.__name__, [encode(item, f"{path}[{index}]") for index, item in enumerate(value)]]
        if kind in _MAPPINGS.values():
            items = [[encode(key, path), encode(item, f"{path}[{key!r}]")] for key, item in value.items()]
            return [kind.__name__, items]
        if kind is defaultdict and value.default_factory in _DEFAULT_FACTORIES.values():
            return ["defaultdict", [value.default_factory.__name__, encode(dict(value), path)]]
        if kind is deque:
            return ["deque", [encode(list(value), path), value.maxlen]]
        if kind in (Batch, torch.Size):
            return [kind.__name__, encode(tuple(value), path)]
        raise InputError(
            f"{path} is a {type(value).__name__}, which can't be stored without a pickle. Return only dense tensors, "
            "arrays of numbers, numbers, strings, and plain dicts and lists of those."
        )

    structure = json.dumps(encode(state, "state_dict()")).encode()
    return tensors | {_STRUCTURE: torch.frombuffer(bytearray(structure), dtype=torch.uint8)}


def from_tensors(tensors: Params, device: torch.device) -> Any:
    """Return a copy of the state that `to_tensors` was given. What was on the network's device goes to `device`."""

    def decode(node: list[Any]) -> Any:
        kind, content = node
        match kind:
            case "on device" | "on cpu":
                return tensors[content].to(device if kind == "on device" else "cpu", copy=True)
            case "array":
                return tensors[content].cpu().numpy().copy()
            case "scalar":
                return tensors[content].cpu().numpy()[()]
            case "defaultdict":
                return defaultdict(_DEFAULT_FACTORIES[content[0]], decode(content[1]))
            case "Batch":
                return Batch(*decode(content))
            case "Size":
                return torch.Size(decode(content))
            case "deque":
                return deque(decode(content[0]), maxlen=content[1])
            case "value":
                return content
        if kind in _MAPPINGS:
            return _MAPPINGS[kind]({decode(key): decode(item) for key, item in content})
        return _SEQUENCES[kind](map(decode, content))

    return decode(json.loads(tensors[_STRUCTURE].cpu().numpy().tobytes()))
