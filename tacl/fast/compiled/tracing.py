"""Runs a function of tensors once, and records it as a graph of the operators that `lowering` supports.

The tracer intercepts ATen operators below autograd, so backward passes are recorded like any other code. Unsupported
operators are decomposed into supported ones. In-place operators become out-of-place ones (see `aliasing`).

A graph must be valid for all values of its inputs. So tracing fails if the function passes a tensor's values to Python,
where it could branch on them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tacl.core import Tensor, torch
from tacl.fast.compiled.aliasing import Region, Storage
from tacl.fast.compiled.decompositions import decompositions
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.compiled.lowering import can_lower

# These methods pass values to Python without an ATen operator. `item` and `bool` do use one, which is unsupported.
_METHODS_THAT_EXPOSE_VALUES = {"tolist", "numpy", "__array__", "__dlpack__", "data_ptr", "__repr__", "__format__"}


def trace(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> torch.fx.Graph:
    """Run `function(*inputs)`, and return the graph of operators that computed its result.

    Raises:
        NotCompilableError: If the function uses an unsupported operator, writes to an input, or could have branched on
            the values of a tensor.
    """
    tracer = _Tracer(inputs)

    # These classes are local because defining them imports torch.
    class RecordOperators(torch.utils._python_dispatch.TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # otherwise torch imports its own compiler, which takes seconds, only to switch it off

        def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return tracer.dispatch(self, op, args, kwargs or {})

    class RejectValueAccess(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, method: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if getattr(method, "__name__", "") in _METHODS_THAT_EXPOSE_VALUES:
                tracer.reject(f"it calls {method.__name__}")
            return method(*args, **(kwargs or {}))

    with RecordOperators(), RejectValueAccess():  # type: ignore[no-untyped-call]
        result = function(*inputs)
    if tracer.rejection:  # the function caught the error and carried on
        raise NotCompilableError(tracer.rejection)
    tracer.graph.output(tracer.node_of(result))
    tracer.graph.eliminate_dead_code()
    return tracer.graph


class _Tracer:
    """Builds the graph, one operator at a time.

    Each node's `meta` has the `shape` and `dtype` of its result. Two kinds of node are not operators, and have more:

    - A constant has its `value`.
    - A tensor that is assembled from in-place writes has the `region` of the storage that it reads, and the `written`
      region of each of its arguments.

    Attributes:
        graph: The graph so far.
        rejection: Why the function can't be compiled, or "" if no reason has been found.
    """

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        self.graph = torch.fx.Graph()
        self.rejection = ""
        self._storages: dict[object, Storage] = {}
        for index, tensor in enumerate(inputs):
            self._register(tensor, self.graph.placeholder(f"input{index}"), is_read_only=True)

    def reject(self, reason: str) -> NoReturn:
        """Abort the trace. The reason is remembered, in case the traced function catches the error."""
        self.rejection = reason
        raise NotCompilableError(reason)

    def dispatch(self, mode: Any, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Run the operator `op`, which the dispatch mode `mode` has intercepted, and record it. Return its result."""
        if args and torch.is_tensor(args[0]) and args[0].is_meta:  # autograd is only working out a shape
            return op(*args, **kwargs)
        name = op.overloadpacket.__name__
        out_of_place_name = name.removesuffix("_")
        if op.namespace != "aten" or not can_lower(out_of_place_name):
            return self._decompose(mode, op, args, kwargs)

        out_arguments = [argument.name for argument in op._schema.arguments if argument.is_out]
        options = {key: value for key, value in kwargs.items() if key not in out_arguments}
        node = self._add_operator(out_of_place_name, args, options)

        # An in-place view, such as `squeeze_`, changes only a tensor's shape.
        is_in_place = name.endswith("_") and torch.Tag.inplace_view not in op.tags
        if out_arguments or is_in_place:
            destination = kwargs[out_arguments[0]] if out_arguments else args[0]
            storage = self._storages.get(_storage_key(destination))
            if storage is None or storage.is_read_only:
                self.reject("it writes into an input or a constant")
            result = op(*args, **kwargs)
            _annotate(node, result)
            storage.write(Region.of(result), node)
            return result

        result = op(*args, **kwargs)
        if name == "lift_fresh":  # a constant that the function has just created, and so may write to
            result = result.clone()
        if torch.is_tensor(result):
            self._register(result, node)
        else:
            for index, part in enumerate(result):
                self._register(part, self.graph.call_function(operator.getitem, (node, index)))
        return result

    def node_of(self, tensor: Tensor) -> torch.fx.Node:
        """Return the node that computes the current values of `tensor`, and add one if there is none."""
        storage = self._storages.get(_storage_key(tensor))
        region = Region.of(tensor)
        if storage and region in storage.views:
            return storage.views[region]
        # For the two kinds of node below, the function is only a label. Lowering goes by their `meta`.
        if storage and not storage.is_read_only:
            writes = storage.writes_visible_in(region)
            node = self.graph.call_function(torch.as_strided, ([part for _, part in writes],))
            node.meta.update(region=region, written=[written for written, _ in writes])
        else:
            if storage:
                _, origin = storage.writes[0]
                if origin.op == "placeholder":
                    self.reject("it takes a view of an input that can't be traced")
            node = self.graph.call_function(torch.tensor)
            node.meta["value"] = tensor.clone()
        self._register(tensor, node, is_read_only=True)
        return node

    def _decompose(self, mode: Any, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Run an unsupported operator as simpler ones, and record those."""
        decomposition = decompositions().get(op, op.decompose)
        with mode:  # torch suspends a mode while that mode handles an operator
            result = decomposition(*args, **kwargs)
        if result is NotImplemented:
            self.reject(f"it uses the unsupported operator {op}")
        return result

    def _add_operator(self, name: str, args: Any, options: dict[str, Any]) -> torch.fx.Node:
        """Add a call of the ATen operator `name` to the graph, with each tensor argument replaced by its node."""

        def to_node(argument: Any) -> Any:
            return self.node_of(argument) if torch.is_tensor(argument) else argument

        node_args, node_options = torch.fx.node.map_aggregate((args, options), to_node)
        return self.graph.call_function(getattr(torch.ops.aten, name), node_args, dict(node_options))

    def _register(self, tensor: Tensor, node: torch.fx.Node, is_read_only: bool = False) -> None:
        """Record that `node` computes `tensor`. `is_read_only` applies only if the tensor's storage is new."""
        key = _storage_key(tensor)
        region = Region.of(tensor)
        if key not in self._storages:
            self._storages[key] = Storage(is_read_only)
            self._storages[key].write(region, node)
        _annotate(node, tensor)
        self._storages[key].views[region] = node


def _annotate(node: torch.fx.Node, result: Tensor) -> None:
    node.meta.update(shape=tuple(result.shape), dtype=result.dtype)


def _storage_key(tensor: Tensor) -> object:
    """Return a key that identifies the storage of `tensor`.

    It is a weak reference, which lets the storage's memory be freed but keeps a new storage from getting the same key.
    """
    return torch.multiprocessing.reductions.StorageWeakRef(tensor.untyped_storage())
