"""From a traced graph of torch's operators to kernels."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tacl.core import Tensor, torch
from tacl.fast.compiled.aliasing import Region
from tacl.fast.compiled.arithmetic import FROM_LIBM
from tacl.fast.compiled.expressions import Access, Buffer, Expression, Fold, Kernel, NotCompilableError, Shape, apply
from tacl.fast.compiled.schedule import Pending, Schedule, allocate


def _scaled(x: Expression, factor: Expression) -> Expression:
    return x if factor == 1 else apply("mul", x, factor)


def _clamp(x: Expression, low: Expression | None = None, high: Expression | None = None) -> Expression:
    x = x if low is None else apply("where", apply("lt", x, low), low, x)
    return x if high is None else apply("where", apply("gt", x, high), high, x)


def _power(x: Expression, exponent: Expression) -> Expression:
    if exponent in (1, 2, 3):
        return x if exponent == 1 else apply("mul", x, _power(x, exponent - 1))
    return apply("pow", x, exponent)


_AS_THEY_ARE = ["mul", "div", "abs", "sqrt", "exp", "expm1", "tanh", "maximum", "where", *FROM_LIBM]
_ELEMENTWISE: dict[str, Callable[..., Expression]] = {
    **{name: partial(apply, name) for name in [*_AS_THEY_ARE, "eq", "ne", "lt", "le", "gt", "ge"]},
    "add": lambda a, b, alpha=1.0: apply("add", a, _scaled(b, alpha)),
    "sub": lambda a, b, alpha=1.0: apply("sub", a, _scaled(b, alpha)),
    "addcmul": lambda a, b, c, value=1.0: apply("add", a, _scaled(apply("mul", b, c), value)),
    "lerp": lambda a, b, weight: apply("add", a, apply("mul", weight, apply("sub", b, a))),
    "rsub": lambda a, b: apply("sub", b, a),
    "neg": lambda x: _scaled(x, -1.0),
    "pow": _power,
    "reciprocal": lambda x: apply("div", 1.0, x),
    "rsqrt": lambda x: apply("div", 1.0, apply("sqrt", x)),
    "sigmoid": lambda x: apply("div", 1.0, apply("add", 1.0, apply("exp", _scaled(x, -1.0)))),
    "relu": lambda x: _clamp(x, 0.0),
    "clamp": _clamp,
    **dict.fromkeys(["sign", "sgn"], lambda x: apply("sub", apply("gt", x, 0.0), apply("lt", x, 0.0))),
    "logical_not": lambda x: apply("eq", x, 0.0),
    "logical_and": lambda a, b: apply("where", a, apply("ne", b, 0.0), 0.0),
    "logical_or": lambda a, b: apply("where", a, 1.0, apply("ne", b, 0.0)),
    "masked_fill": lambda x, mask, value: apply("where", mask, value, x),
    "threshold_backward": lambda g, x, threshold: apply("where", apply("le", x, threshold), 0.0, g),
    "tanh_backward": lambda g, y: apply("mul", g, apply("sub", 1.0, apply("mul", y, y))),
    "sigmoid_backward": lambda g, y: apply("mul", g, apply("mul", y, apply("sub", 1.0, y))),
    "copy": lambda _, source: source,
}
_VIEWS = ["permute", "select", "slice", "squeeze", "t", "transpose", "unsqueeze", "diagonal", "unfold"]
_UNCHANGED = ["alias", "clone", "detach", "lift_fresh", "_to_copy"]
_FILLED: dict[str, Callable[..., float]] = {
    **dict.fromkeys(["zero", "zeros", "zeros_like", "new_zeros", "_efficientzerotensor"], lambda *_: 0),
    **dict.fromkeys(["empty", "empty_like", "new_empty"], lambda *_: 0),
    **dict.fromkeys(["ones", "ones_like", "new_ones"], lambda *_: 1),
    **dict.fromkeys(["fill", "full", "full_like", "new_full", "scalar_tensor"], lambda *arguments: arguments[-1]),
}


class Lowered(NamedTuple):
    """An input that nothing reads is None. Inputs, constants and the output lie in their buffers as torch lays them."""

    kernels: list[Kernel]
    inputs: list[Buffer | None]
    constants: dict[Buffer, Tensor]
    output: Buffer
    output_shape: Shape


def lower(graph: torch.fx.Graph, dtype: torch.dtype) -> Lowered:
    lowering, inputs = _Lowering(), list[Buffer | None]()
    values: dict[torch.fx.Node, Any] = {}
    *nodes, last = graph.nodes
    for node in nodes:
        arguments, options = torch.fx.map_arg((node.args, node.kwargs), values.__getitem__)
        if node.meta.get("dtype", dtype) not in (dtype, torch.bool, torch.int64):
            raise NotCompilableError(f"it has {node.meta['dtype']} beside {dtype}")
        if node.op == "placeholder":
            access = allocate(node.meta["shape"], aligned=False)
            inputs.append(access.buffer if node.users else None)
            value = Pending(node.meta["shape"], access)
        elif "value" in node.meta:
            value = lowering.constant(node.meta["value"])
        elif "region" in node.meta:
            value = lowering.assembled(node.meta["region"], node.meta["written"], arguments[0])
        elif node.target is operator.getitem:
            value = arguments[0][arguments[1]]
        else:
            value = lowering.call(node, arguments, options)
        values[node] = lowering.computed(value) if len(node.users) > 1 and isinstance(value, Pending) else value
    (result,) = last.all_input_nodes
    output = lowering.copied(values[result], aligned=False)
    assert isinstance(output.expression, Access)
    return Lowered(
        lowering.kernels_for(output.expression.buffer),
        inputs,
        lowering.constants,
        output.expression.buffer,
        output.shape,
    )


def lowers(name: str) -> bool:
    return name in (*_ELEMENTWISE, *_VIEWS, *_UNCHANGED, *_FILLED) or hasattr(_Lowering, f"lower_{name}")


class _Lowering(Schedule):
    """Each `lower_` method takes the shape of the result, and then the arguments of torch's operator."""

    def __init__(self) -> None:
        super().__init__()
        self.constants: dict[Buffer, Tensor] = {}

    def constant(self, tensor: Tensor) -> Pending:
        self.constants[(access := allocate(tuple(tensor.shape), aligned=False)).buffer] = tensor.detach()
        return Pending(tuple(tensor.shape), access)

    def assembled(self, region: Region, written: list[Region], parts: list[Pending]) -> Pending:
        """Return `region` of a storage into which each of `parts` has been written in turn."""
        start = min(each.start for each in (region, *written))
        buffer = Buffer(max(each.stop for each in (region, *written)) - start)

        def placed(region: Region) -> Pending:
            return Pending(region.shape, Access(buffer, region.strides, region.start - start))

        for place, part in zip(written, parts, strict=True):
            self.write(placed(place), part)
        return placed(region)

    def call(self, node: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        name, shape, dtype = node.target.__name__, node.meta.get("shape", ()), node.meta.get("dtype")
        if name in _VIEWS:
            return arguments[0].viewed(lambda tensor: node.target(tensor, *arguments[1:], **options))
        if name == "fill" and isinstance(arguments[1], Pending):
            return self.broadcast(arguments[1], shape)
        if name in _FILLED:
            return Pending(shape, float(torch.tensor(_FILLED[name](*arguments), dtype=dtype)))
        if name in (*_UNCHANGED, "copy") and not torch.can_cast(node.all_input_nodes[-1].meta["dtype"], dtype):
            raise NotCompilableError("it rounds to whole numbers")
        if name in _UNCHANGED:
            return arguments[0]
        if name not in _ELEMENTWISE:
            return getattr(self, f"lower_{name}")(shape, *arguments, **options)
        if dtype == torch.bool and name in ("add", "sub"):
            raise NotCompilableError("it adds truth values")
        operand = partial(self._operand, shape)
        return Pending(
            shape, _ELEMENTWISE[name](*map(operand, arguments), **{k: operand(v) for k, v in options.items()})
        )

    def _operand(self, shape: Shape, value: Pending | float | None) -> Expression | None:
        if isinstance(value, Pending):
            return self.broadcast(value, shape).expression
        return None if value is None else float(value)

    def lower_view(self, shape: Shape, x: Pending, _: list[int]) -> Pending:
        return self.reshaped(x, shape)

    lower__unsafe_view = lower_view

    def lower_expand(self, shape: Shape, x: Pending, *_: object, **__: object) -> Pending:
        return self.broadcast(x, shape)

    def lower_split_with_sizes(self, _: Shape, x: Pending, sizes: list[int], dim: int = 0) -> list[Pending]:
        return [x.viewed(partial(_piece, sizes, index, dim)) for index in range(len(sizes))]

    def lower_cat(self, shape: Shape, parts: list[Pending], dim: int = 0) -> Pending:
        whole = Pending(shape, allocate(shape))
        places = self.lower_split_with_sizes(shape, whole, [part.shape[dim] for part in parts], dim)
        for place, part in zip(places, parts, strict=True):
            self.write(place, part)
        return whole

    def lower_slice_scatter(self, shape: Shape, base: Pending, part: Pending, *where: Any) -> Pending:
        return self._overwritten(base, part, lambda tensor: torch.ops.aten.slice(tensor, *where))

    def lower_select_scatter(self, shape: Shape, base: Pending, part: Pending, dim: int, index: int) -> Pending:
        return self._overwritten(base, part, lambda tensor: tensor.select(dim, index))

    def lower_constant_pad_nd(self, shape: Shape, x: Pending, pad: list[int], value: float = 0) -> Pending:
        """`pad` holds what to add before and after, from the last axis to the first. Less than 0 cuts off."""
        sides = list(zip(pad[::2], pad[1::2], strict=True))

        def within(sign: int, tensor: Tensor) -> Tensor:
            return tensor[(..., *(slice(max(0, sign * a), -max(0, sign * b) or None) for a, b in reversed(sides)))]

        return self._overwritten(Pending(shape, float(value)), x.viewed(partial(within, -1)), partial(within, 1))

    def _overwritten(self, base: Pending, part: Pending, view: Callable[[Tensor], Tensor]) -> Pending:
        self.write(whole := Pending(base.shape, allocate(base.shape)), base)
        self.write(whole.viewed(view), part)
        return whole

    def lower_arange(self, _: Shape, *limits: float, dtype: torch.dtype | None = None, **__: object) -> Pending:
        return self.constant(torch.arange(*limits, dtype=dtype))

    def lower_mm(self, _: Shape, a: Pending, b: Pending) -> Pending:
        return self.product(a, b)

    lower_bmm = lower_mm

    def lower_baddbmm(
        self, shape: Shape, total: Pending, a: Pending, b: Pending, beta: float = 1, alpha: float = 1
    ) -> Pending:
        terms = [(self.broadcast(total, shape), beta), (self.product(a, b), alpha)]
        return Pending(shape, apply("add", *(_scaled(term.expression, float(factor)) for term, factor in terms)))

    def lower_sum(
        self, shape: Shape, x: Pending, dims: Any = None, keepdim: bool = False, dtype: Any = None
    ) -> Pending:
        return self._folded(shape, x, dims, "add")

    def lower_amax(self, shape: Shape, x: Pending, dims: Any = None, keepdim: bool = False) -> Pending:
        return self._folded(shape, x, dims, "maximum")

    def lower_any(self, shape: Shape, x: Pending, dim: Any = None, keepdim: bool = False) -> Pending:
        truth = Pending(x.shape, apply("ne", x.expression, 0.0))
        return self._folded(shape, truth, [dim] if isinstance(dim, int) else dim, "maximum")

    def lower_mean(self, shape: Shape, x: Pending, dims: Any = None, keepdim: bool = False) -> Pending:
        count = math.prod(x.shape) / math.prod(shape)
        return Pending(shape, apply("div", self._folded(shape, x, dims, "add").expression, count))

    def _folded(self, shape: Shape, x: Pending, dims: list[int] | None, fold: Fold) -> Pending:
        axes = [dim % max(1, len(x.shape)) for dim in dims or range(len(x.shape))]
        return self.reshaped(self.folded(x, axes, fold), shape)


def _piece(sizes: list[int], index: int, dim: int, tensor: Tensor) -> Tensor:
    return tensor.narrow(dim, sum(sizes[:index]), sizes[index])
