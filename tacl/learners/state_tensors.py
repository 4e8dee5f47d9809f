"""Converts a custom learner's `state_dict()` to named tensors and back, so that it is stored without a pickle.

Each tensor or array becomes one named tensor. The nesting and all other values become JSON, in the tensor `structure`.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from tacl.core import InputError, torch
from tacl.model import Params

_STRUCTURE = "structure"
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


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
        if value is None or isinstance(value, bool | int | float | str):
            return ["value", value]
        if isinstance(value, Mapping):
            return ["dict", [[encode(key, path), encode(item, f"{path}[{key!r}]")] for key, item in value.items()]]
        if isinstance(value, deque):
            return ["deque", [encode(list(value), path), value.maxlen]]
        for kind, sequence in _SEQUENCES.items():
            if isinstance(value, sequence):
                return [kind, [encode(item, f"{path}[{index}]") for index, item in enumerate(value)]]
        raise InputError(
            f"{path} is a {type(value).__name__}, which can't be stored without a pickle. Return only dense tensors, "
            "arrays of numbers, numbers, strings, and dicts and lists of those."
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
            case "dict":
                return {decode(key): decode(item) for key, item in content}
            case "deque":
                return deque(decode(content[0]), maxlen=content[1])
            case "value":
                return content
        return _SEQUENCES[kind](map(decode, content))

    return decode(json.loads(tensors[_STRUCTURE].cpu().numpy().tobytes()))
