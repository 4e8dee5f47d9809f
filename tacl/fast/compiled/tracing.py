"""A function of tensors, run once and noted down as a graph of the operators that `lowering` knows."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tacl.core import Tensor, torch
from tacl.fast.compiled.aliasing import Region, Storage
from tacl.fast.compiled.decompositions import decompositions
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.compiled.lowering import lowers

_HAND_VALUES_TO_PYTHON = {"tolist", "numpy", "__array__", "__dlpack__", "data_ptr", "__repr__", "__format__"}


def trace(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> torch.fx.Graph:
    """Raises NotCompilableError if what ran could have depended on the tensors' values."""
    tracer = _Tracer(inputs)

    # These classes stand here because defining them imports torch.
    class Operators(torch.utils._python_dispatch.TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # otherwise torch imports its own compiler, which takes seconds, only to switch it off

        def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return tracer.run(self, op, args, kwargs or {})

    class Methods(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, method: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if getattr(method, "__name__", "") in _HAND_VALUES_TO_PYTHON:
                tracer.refuse(f"it calls {method.__name__}")
            return method(*args, **kwargs or {})

    with Operators(), Methods():  # type: ignore[no-untyped-call]
        result = function(*inputs)
    if tracer.refusal:  # the function may have caught it
        tracer.refuse(tracer.refusal)
    tracer.graph.output(tracer.node_of(result))
    tracer.graph.eliminate_dead_code()
    return tracer.graph


class _Tracer:
    """Builds the graph. Each node notes the `shape` and `dtype` of its result.

    A constant's node also has its `value`. A node that is put together from writes into views has the `region` that
    it reads, and the `written` region of each of its arguments.
    """

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        self.graph, self.refusal = torch.fx.Graph(), ""
        self._storages: dict[object, Storage] = {}
        for index, tensor in enumerate(inputs):
            self._note(tensor, self.graph.placeholder(f"input{index}"), is_read_only=True)

    def refuse(self, reason: str) -> NoReturn:
        self.refusal = reason
        raise NotCompilableError(reason)

    def run(self, mode: Any, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = op.overloadpacket.__name__
        if args and torch.is_tensor(args[0]) and args[0].is_meta:  # autograd works out a shape
            return op(*args, **kwargs)
        if op.namespace != "aten" or not lowers(name.removesuffix("_")):
            with mode:
                result = decompositions().get(op, op.decompose)(*args, **kwargs)
            return self.refuse(f"it uses {op}") if result is NotImplemented else result

        outputs = [argument.name for argument in op._schema.arguments if argument.is_out]
        options = {key: value for key, value in kwargs.items() if key not in outputs}
        operands = torch.fx.node.map_aggregate((args, options), lambda x: self.node_of(x) if torch.is_tensor(x) else x)
        node = self.graph.call_function(getattr(torch.ops.aten, name.removesuffix("_")), operands[0], dict(operands[1]))
        if outputs or (name.endswith("_") and torch.Tag.inplace_view not in op.tags):
            storage = self._storages.get(_identity(kwargs[outputs[0]] if outputs else args[0]))
            if storage is None or storage.is_read_only:
                self.refuse("it writes into a tensor that it was given")
            result = op(*args, **kwargs)
            storage.write(Region.of(result), _described(node, result))
            return result

        result = op(*args, **kwargs)
        if name == "lift_fresh":  # a constant that the function has just made, and may change
            result = result.clone()
        if torch.is_tensor(result):
            self._note(result, node)
        for index, part in enumerate(() if torch.is_tensor(result) else result):
            self._note(part, self.graph.call_function(operator.getitem, (node, index)))
        return result

    def node_of(self, tensor: Tensor) -> torch.fx.Node:
        """Return the node that computes the present values of `tensor`."""
        storage, region = self._storages.get(_identity(tensor)), Region.of(tensor)
        if storage and region in storage.views:
            return storage.views[region]
        if storage and not storage.is_read_only:
            writes = storage.writes_visible_in(region)
            node = self.graph.call_function(torch.as_strided, ([part for _, part in writes],))
            node.meta.update(region=region, written=[written for written, _ in writes])
        elif storage and storage.writes[0][1].op == "placeholder":
            self.refuse("it views an input in a way that can't be followed")
        else:
            node = self.graph.call_function(torch.tensor)
            node.meta["value"] = tensor.clone()
        self._note(tensor, node, is_read_only=True)
        return node

    def _note(self, tensor: Tensor, node: torch.fx.Node, is_read_only: bool = False) -> None:
        """`is_read_only` matters only for the first tensor of a storage."""
        identity, region = _identity(tensor), Region.of(tensor)
        if identity not in self._storages:
            self._storages[identity] = Storage(is_read_only)
            self._storages[identity].write(region, node)
        self._storages[identity].views[region] = _described(node, tensor)


def _described(node: torch.fx.Node, result: Tensor) -> torch.fx.Node:
    node.meta.update(shape=tuple(result.shape), dtype=result.dtype)
    return node


def _identity(tensor: Tensor) -> object:
    """A weak reference lets the storage's memory go, and keeps another storage from taking its identity."""
    return torch.multiprocessing.reductions.StorageWeakRef(tensor.untyped_storage())
