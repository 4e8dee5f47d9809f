"""Deep copies of objects from user code, which `copy.deepcopy` alone can fail on or get wrong."""

from __future__ import annotations

import copy
import types
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from tacl.core.lazy import Tensor, torch

T = TypeVar("T")


def detached_copy(obj: T, memo: dict[int, Any] | None = None) -> T:
    """Return a deep copy of `obj` that shares no autograd graph with it, and whose modules call their own layers.

    `copy.deepcopy` fails on a tensor that is not a leaf of its graph, such as a loss that user code has kept. It also
    shares functions, so that after `self.encode = lambda x: self.body(x)` a copy would call the original's layer.

    Args:
        obj: What to copy.
        memo: The copies so far by the id of their originals, as for `copy.deepcopy`.
    """

    class DetachOnDeepcopy(torch.overrides.TorchFunctionMode):  # defined here, because naming its base imports torch
        def __torch_function__(self, method: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if method is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
                return args[0].detach().clone()
            return method(*args, **(kwargs or {}))

    memo = {} if memo is None else memo
    if isinstance(obj, torch.nn.Module):
        # Such a view is no longer tied to its weight in the copy. Its gradient keeps it from passing for a constant.
        memo |= {id(view): view.detach().clone().requires_grad_() for view in views_of_weights(obj)}
        for buffer in filter(torch.nn.parameter.is_lazy, obj.buffers()):  # torch can't copy these either.
            memo[id(buffer)] = torch.nn.UninitializedBuffer(device=buffer.device, dtype=buffer.dtype)  # type: ignore[call-arg]
    with DetachOnDeepcopy():
        copied = copy.deepcopy(obj, memo)
    copies = dict(memo)
    for module in [value for value in copies.values() if isinstance(value, torch.nn.Module)]:
        _rebind_items(vars(module), copies)
    return copied


def views_of_weights(network: torch.nn.Module) -> list[Tensor]:
    """Return the tensors that the layers keep beside their parameters, and that share memory with a trainable one."""

    def address(tensor: Tensor) -> int:
        has_memory = tensor.layout == torch.strided and not torch.nn.parameter.is_lazy(tensor)
        with suppress(RuntimeError):  # What a layer has kept from inside a torch.func transform has no storage.
            return tensor.untyped_storage().data_ptr() if has_memory else 0
        return 0

    trainable = {address(weight) for weight in network.parameters() if weight.requires_grad} - {0}
    kept = [value for layer in network.modules() for value in vars(layer).values()]
    kept += [item for value in kept if isinstance(value, dict) for item in value.values()]
    kept += [item for value in kept if isinstance(value, list | tuple) for item in value]
    tensors = [value for value in kept if torch.is_tensor(value) and not isinstance(value, torch.nn.Parameter)]
    return [tensor for tensor in tensors if address(tensor) in trainable]


def _rebind_items(container: dict[Any, Any] | list[Any], copies: dict[int, Any]) -> None:
    """Rebind the functions in a copied container, and in the containers within it, such as a module's hooks."""
    if id(container) in copies:
        return
    copies[id(container)] = container
    for key, value in list(container.items() if isinstance(container, dict) else enumerate(container)):
        if isinstance(value, dict | list):
            _rebind_items(value, copies)
        elif (rebound := _rebound(value, copies)) is not value:
            container[key] = rebound


def _rebound(value: Any, copies: dict[int, Any]) -> Any:
    """Return `value` with the objects that it encloses replaced by their copies, or itself if none has been copied.

    All else that a function encloses stays shared, such as a list of the user's to which a hook appends.
    """
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, types.MethodType):
        parts = (value.__func__, value.__self__)
        rebound = _rebound(parts, copies)
        return value if rebound is parts else types.MethodType(*rebound)
    if type(value) is partial:
        call = (value.func, value.args)
        rebound = _rebound(call, copies)
        return value if rebound is call else partial(rebound[0], *rebound[1], **value.keywords)
    if type(value) is tuple:
        items = tuple(_rebound(item, copies) for item in value)
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if isinstance(value, types.FunctionType):
        copies[id(value)] = value  # A function may enclose itself.
        copies[id(value)] = _rebound_function(value, copies)
        return copies[id(value)]
    return value


def _rebound_function(function: types.FunctionType, copies: dict[int, Any]) -> types.FunctionType:
    """Return `function` with its closure and its default arguments rebound, or itself if that changes nothing."""
    cells = list(function.__closure__ or ())
    defaults = _rebound(function.__defaults__, copies)
    has_changed = defaults is not function.__defaults__
    for index, cell in enumerate(cells):
        with suppress(ValueError):  # The cell is empty.
            if (contents := _rebound(cell.cell_contents, copies)) is not cell.cell_contents:
                cells[index] = types.CellType(contents)
                has_changed = True
    if not has_changed:
        return function
    rebound = types.FunctionType(function.__code__, function.__globals__, function.__name__, defaults, tuple(cells))
    rebound.__kwdefaults__ = function.__kwdefaults__
    return rebound
