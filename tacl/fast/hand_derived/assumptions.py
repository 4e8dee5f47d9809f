"""Checks that the code which the hand-derived formulas stand for is still torch's and ours.

The formulas never call the network or the What & How. So they would ignore a hook or a monkeypatch, and either can be
added at any time.
"""

from __future__ import annotations

import sys
from typing import Any

from tacl.core import torch
from tacl.fast.origins import global_hook_tables, package_of
from tacl.fast.watchlist import Watchlist
from tacl.model import Model
from tacl.networks import _hook_tables, _is_customised


class Assumptions:
    """What the hand-derived gradients take for granted about a step.

    Args:
        network: The `Sequential` that the gradients were planned for. Its layers must stay as they are now.
    """

    def __init__(self, network: torch.nn.Module) -> None:
        self._layers = _describe_layers(network)
        self._watchlist: Watchlist | None = None
        self._last_violation: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_watchlist": None}  # a copy must watch its own copy of the network

    def violation(self, model: Model, what_how: object) -> str | None:
        """Return why the formulas would not compute what the autograd reference does now, or None if they would."""
        if self._watchlist is None or self._watchlist.has_changed():
            self._watchlist = _watch(model, what_how)
            self._last_violation = self._find_violation(model, what_how)
        return self._last_violation

    def _find_violation(self, model: Model, what_how: object) -> str | None:
        if _describe_layers(model.network) != self._layers:
            return "a layer has changed"
        modules = [model.network, *model.network.children()]
        if any(map(_is_customised, modules)) or any(global_hook_tables()):
            return "a layer has a hook or a replaced method"
        if any(map(callable, vars(what_how).values())):
            return "the What & How has a replaced method"
        for cls in {type(module) for module in modules}:
            if getattr(cls.forward, "__qualname__", "") != f"{cls.__name__}.forward" or not _is_original(cls.forward):
                return f"{cls.__name__}.forward has been replaced"
        for owner, names in _other_functions(model, what_how):
            for name in names:
                if hasattr(owner, name) and not _is_original(getattr(owner, name), name):
                    return f"the function {name} has been replaced"
        return None


def _watch(model: Model, what_how: object) -> Watchlist:
    """Return a watchlist of what `Assumptions` checks. It is short, because the smallest steps take under 1 ms."""
    watchlist = Watchlist()
    watchlist.read_items(model.network._modules.values())
    modules = [model.network, *model.network.children()]
    for module in modules:
        watchlist.read(len, vars(module))  # replacing a method adds an attribute
        for option in getattr(module, "__constants__", ()):
            watchlist.read(vars(module).get, option)
        for table in _hook_tables(module):
            watchlist.read_items(table)
    for global_table in global_hook_tables():
        watchlist.read_items(global_table)
    for cls in {type(module) for module in modules}:
        watchlist.read(getattr, cls, "forward")
    for owner, names in _other_functions(model, what_how):
        for name in names:
            watchlist.read(getattr, owner, name, None)
    return watchlist


def _describe_layers(network: Any) -> list[tuple[type, str]]:
    """Return the class and the options of each layer of a `Sequential`."""
    return [(type(layer), layer.extra_repr()) for layer in network]


def _other_functions(model: Model, what_how: object) -> list[tuple[object, tuple[str, ...]]]:
    """Return the functions besides `forward` that the autograd reference would call, as their owners and names."""
    return [
        (type(what_how), ("what", "how", "descend")),
        (type(model), ("__call__", "predictor", "batch_loss")),
        (torch.nn.Conv2d, ("_conv_forward",)),
        (torch.nn.functional, ("linear", "conv2d", "relu", "max_pool2d", "cross_entropy")),
        (sys.modules["torch"], ("relu", "tanh")),  # our proxy of torch would remember the originals
    ]


def _is_original(function: Any, name: str = "forward") -> bool:
    """Return whether a function is from torch or tacl, and was defined there as `name`."""
    return getattr(function, "__name__", "") == name and package_of(function) in ("torch", "tacl")
