"""A function of tensors, run once and noted down as a graph of the operators that `lowering` knows."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tacl.core import Tensor, torch
from tacl.fast.compiled.decompositions import decompositions
from tacl.fast.compiled.expressions import NotCompilableError
from tacl.fast.compiled.lowering import lowers

_HAND_VALUES_TO_PYTHON = {"tolist", "numpy", "__array__", "__dlpack__", "data_ptr", "__repr__", "__format__"}


def trace(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> torch.fx.Graph:
    """Raises NotCompilableError if what ran could have depended on the tensors' values."""
    tracer = _Tracer(inputs)

    # These classes stand here because defining them imports torch.
    class Operators(torch.utils._python_dispatch.TorchDispatchMode):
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
    """Each node notes the `shape` and `dtype` of its result, and a constant's node its `value`."""

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        self.graph, self.refusal = torch.fx.Graph(), ""
        # By storage, and then by tensor. Holding the tensors keeps both identities from being reused.
        self._nodes: dict[int, dict[Tensor, torch.fx.Node | None]] = {}
        for index, tensor in enumerate(inputs):
            self._note(tensor, self.graph.placeholder(f"input{index}"))
        self._inputs = set(self._nodes)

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
        operands = torch.fx.node.map_aggregate((args, kwargs), lambda x: self.node_of(x) if torch.is_tensor(x) else x)
        if "out" in kwargs or (name.endswith("_") and _storage(args[0]) in self._inputs):
            self.refuse("it writes into a tensor that it was given")
        target = getattr(torch.ops.aten, name.removesuffix("_"))
        node, result = self.graph.call_function(target, operands[0], dict(operands[1])), op(*args, **kwargs)
        if (
            name.endswith("_") and torch.Tag.inplace_view not in op.tags
        ):  # other views of it no longer match their nodes
            self._nodes[_storage(result)] = dict.fromkeys(self._nodes[_storage(result)])
        if torch.is_tensor(result):
            self._note(result, node)
        for index, part in enumerate(() if torch.is_tensor(result) else result):
            self._note(part, self.graph.call_function(operator.getitem, (node, index)))
        return result

    def node_of(self, tensor: Tensor) -> torch.fx.Node:
        views = self._nodes.get(_storage(tensor), {})
        if tensor not in views and all(node and "value" in node.meta for node in views.values()):
            self._note(tensor, node := self.graph.call_function(torch.tensor))
            node.meta["value"] = tensor.clone()
        return self._nodes[_storage(tensor)].get(tensor) or self.refuse("it writes into a view of another tensor")

    def _note(self, tensor: Tensor, node: torch.fx.Node) -> None:
        node.meta.update(shape=tuple(tensor.shape), dtype=tensor.dtype)
        self._nodes.setdefault(_storage(tensor), {})[tensor] = node


def _storage(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)
