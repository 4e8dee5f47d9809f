"""Lowers a traced graph of torch operators to a list of kernels.

The graph is walked in order, and each node becomes a `LazyTensor` (see `schedule`). An operator is supported in one of
these ways, by its ATen name:

    _ELEMENTWISE       builds a larger expression
    _VIEWS             changes only the strides
    _IDENTITIES        returns its argument
    _FILLS             is a constant expression
    `lower_<name>`     a method of `_Lowering`, for reductions, matrix products, concatenation and the like

To support another operator, add it to one of these, or express it through supported ones in `decompositions`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tacl.core import Tensor, torch
from tacl.fast.compiled.aliasing import Region
from tacl.fast.compiled.arithmetic import LIBM_FUNCTIONS
from tacl.fast.compiled.expressions import (
    Access,
    Buffer,
    Expression,
    Kernel,
    NotCompilableError,
    ReduceOp,
    Shape,
    apply,
)
from tacl.fast.compiled.schedule import LazyTensor, Schedule, allocate


def _scaled(x: Expression, factor: Expression) -> Expression:
    return x if factor == 1 else apply("mul", x, factor)


def _clamp(x: Expression, low: Expression | None = None, high: Expression | None = None) -> Expression:
    if low is not None:
        x = apply("where", apply("lt", x, low), low, x)
    if high is not None:
        x = apply("where", apply("gt", x, high), high, x)
    return x


def _power(x: Expression, exponent: Expression) -> Expression:
    """Return x ** exponent. Squares and cubes become products, which are much faster than a call of `pow`."""
    if exponent == 1:
        return x
    if exponent in (2, 3):
        return apply("mul", x, _power(x, exponent - 1))
    return apply("pow", x, exponent)


# The operators that `VectorMath` implements under the same name.
_PRIMITIVES = ["mul", "div", "abs", "sqrt", "exp", "expm1", "tanh", "maximum", "where", *LIBM_FUNCTIONS]
_COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
# Each function takes the arguments of torch's operator, with expressions in place of tensors.
_ELEMENTWISE: dict[str, Callable[..., Expression]] = {
    **{name: partial(apply, name) for name in _PRIMITIVES + _COMPARISONS},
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
# The graph has no side effects and all values have one type, so copies and casts change nothing.
_IDENTITIES = ["alias", "clone", "detach", "lift_fresh", "_to_copy"]
# Each function takes the arguments of torch's operator, and returns the value that fills the result.
_FILLS: dict[str, Callable[..., float]] = {
    **dict.fromkeys(["zero", "zeros", "zeros_like", "new_zeros", "_efficientzerotensor"], lambda *_: 0),
    **dict.fromkeys(["empty", "empty_like", "new_empty"], lambda *_: 0),
    **dict.fromkeys(["ones", "ones_like", "new_ones"], lambda *_: 1),
    **dict.fromkeys(["fill", "full", "full_like", "new_full", "scalar_tensor"], lambda *arguments: arguments[-1]),
}


class Lowered(NamedTuple):
    """A function as kernels. The buffers of its inputs, constants and output are contiguous, as in torch.

    Attributes:
        kernels: The kernels, in execution order.
        inputs: The buffer of each input, or None for an input that nothing reads.
        constants: The values to put in each constant's buffer.
        output: The buffer of the result.
        output_shape: The shape of the result.
    """

    kernels: list[Kernel]
    inputs: list[Buffer | None]
    constants: dict[Buffer, Tensor]
    output: Buffer
    output_shape: Shape


def lower(graph: torch.fx.Graph, dtype: torch.dtype) -> Lowered:
    """Lower a graph from `trace` to kernels that compute in `dtype`.

    Raises:
        NotCompilableError: If the graph needs arithmetic that floats of `dtype` can't reproduce.
    """
    lowering = _Lowering()
    inputs: list[Buffer | None] = []
    values: dict[torch.fx.Node, Any] = {}  # a LazyTensor, or a list of them
    *nodes, output_node = graph.nodes
    for node in nodes:
        arguments, options = torch.fx.map_arg((node.args, node.kwargs), values.__getitem__)
        if node.meta.get("dtype", dtype) not in (dtype, torch.bool, torch.int64):
            raise NotCompilableError(f"it mixes {node.meta['dtype']} with {dtype}")
        if node.op == "placeholder":
            access = allocate(node.meta["shape"], aligned=False)
            inputs.append(access.buffer if node.users else None)
            value = LazyTensor(node.meta["shape"], access)
        elif "value" in node.meta:
            value = lowering.constant(node.meta["value"])
        elif "region" in node.meta:
            value = lowering.assemble(node.meta["region"], node.meta["written"], arguments[0])
        elif node.target is operator.getitem:
            value = arguments[0][arguments[1]]
        else:
            value = lowering.call(node, arguments, options)
        if len(node.users) > 1 and isinstance(value, LazyTensor):
            value = lowering.materialize(value)  # otherwise each user would compute it again
        values[node] = value

    (result_node,) = output_node.all_input_nodes
    output = lowering.copy(values[result_node], aligned=False)
    assert isinstance(output.expression, Access)
    output_buffer = output.expression.buffer
    return Lowered(lowering.kernels_for(output_buffer), inputs, lowering.constants, output_buffer, output.shape)


def can_lower(name: str) -> bool:
    """Return whether the ATen operator `name` is supported without a decomposition."""
    return name in (*_ELEMENTWISE, *_VIEWS, *_IDENTITIES, *_FILLS) or hasattr(_Lowering, f"lower_{name}")


class _Lowering(Schedule):
    """A schedule that translates torch's operators.

    The method `lower_<name>` implements the ATen operator of that name. It takes the shape of the result, and then the
    operator's own arguments, with a `LazyTensor` in place of each tensor.
    """

    def __init__(self) -> None:
        super().__init__()
        self.constants: dict[Buffer, Tensor] = {}

    def constant(self, tensor: Tensor) -> LazyTensor:
        """Store the values of `tensor` in the program."""
        shape = tuple(tensor.shape)
        access = allocate(shape, aligned=False)
        self.constants[access.buffer] = tensor.detach()
        return LazyTensor(shape, access)

    def assemble(self, region: Region, written: list[Region], parts: list[LazyTensor]) -> LazyTensor:
        """Replay in-place writes into a new buffer, each of `parts` to its `written` region, and return `region`."""
        all_regions = [region, *written]
        start = min(covered.start for covered in all_regions)
        stop = max(covered.stop for covered in all_regions)
        buffer = Buffer(stop - start)

        def view(region: Region) -> LazyTensor:
            return LazyTensor(region.shape, Access(buffer, region.strides, region.start - start))

        for destination, part in zip(written, parts, strict=True):
            self.write(view(destination), part)
        return view(region)

    def call(self, node: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        """Lower the operator of `node`, given its lowered positional and keyword arguments."""
        name = node.target.__name__
        shape = node.meta.get("shape", ())
        dtype = node.meta.get("dtype")
        if name in _VIEWS:
            return arguments[0].apply_view(lambda tensor: node.target(tensor, *arguments[1:], **options))
        if name == "fill" and isinstance(arguments[1], LazyTensor):
            return self.broadcast(arguments[1], shape)
        if name in _FILLS:
            fill_value = torch.tensor(_FILLS[name](*arguments), dtype=dtype)  # rounded as torch would
            return LazyTensor(shape, float(fill_value))
        if name in (*_IDENTITIES, "copy") and not torch.can_cast(node.all_input_nodes[-1].meta["dtype"], dtype):
            raise NotCompilableError("it casts to integers or booleans")
        if name in _IDENTITIES:
            return arguments[0]
        if name not in _ELEMENTWISE:
            return getattr(self, f"lower_{name}")(shape, *arguments, **options)

        if dtype == torch.bool and name in ("add", "sub"):
            raise NotCompilableError("it adds booleans")  # in torch True + True is True, but here it would be 2
        operands = [self._operand(shape, argument) for argument in arguments]
        named_operands = {key: self._operand(shape, option) for key, option in options.items()}
        return LazyTensor(shape, _ELEMENTWISE[name](*operands, **named_operands))

    def _operand(self, shape: Shape, value: LazyTensor | float | None) -> Expression | None:
        """Return the expression for an argument of an elementwise operator whose result has `shape`."""
        if isinstance(value, LazyTensor):
            return self.broadcast(value, shape).expression
        return None if value is None else float(value)

    def lower_view(self, shape: Shape, x: LazyTensor, _: list[int]) -> LazyTensor:
        return self.reshape(x, shape)

    lower__unsafe_view = lower_view

    def lower_expand(self, shape: Shape, x: LazyTensor, *_: object, **__: object) -> LazyTensor:
        return self.broadcast(x, shape)

    def lower_split_with_sizes(self, _: Shape, x: LazyTensor, sizes: list[int], dim: int = 0) -> list[LazyTensor]:
        pieces = []
        start = 0
        for size in sizes:
            pieces.append(x.apply_view(partial(torch.narrow, dim=dim, start=start, length=size)))
            start += size
        return pieces

    def lower_cat(self, shape: Shape, parts: list[LazyTensor], dim: int = 0) -> LazyTensor:
        result = LazyTensor(shape, allocate(shape))
        destinations = self.lower_split_with_sizes(shape, result, [part.shape[dim] for part in parts], dim)
        for destination, part in zip(destinations, parts, strict=True):
            self.write(destination, part)
        return result

    def lower_slice_scatter(self, shape: Shape, base: LazyTensor, part: LazyTensor, *slice_args: Any) -> LazyTensor:
        return self._scatter(base, part, lambda tensor: torch.ops.aten.slice(tensor, *slice_args))

    def lower_select_scatter(
        self, shape: Shape, base: LazyTensor, part: LazyTensor, dim: int, index: int
    ) -> LazyTensor:
        return self._scatter(base, part, lambda tensor: tensor.select(dim, index))

    def lower_constant_pad_nd(self, shape: Shape, x: LazyTensor, pad: list[int], value: float = 0) -> LazyTensor:
        """Pad `x` with `value`. A negative amount crops `x` instead."""
        cropped = x.apply_view(partial(_crop, [-amount for amount in pad]))
        return self._scatter(LazyTensor(shape, float(value)), cropped, partial(_crop, pad))

    def _scatter(self, base: LazyTensor, part: LazyTensor, view: Callable[[Tensor], Tensor]) -> LazyTensor:
        """Return a copy of `base` in which the elements that `view` selects are replaced by `part`."""
        result = LazyTensor(base.shape, allocate(base.shape))
        self.write(result, base)
        self.write(result.apply_view(view), part)
        return result

    def lower_arange(self, _: Shape, *limits: float, dtype: torch.dtype | None = None, **__: object) -> LazyTensor:
        return self.constant(torch.arange(*limits, dtype=dtype))

    def lower_mm(self, _: Shape, a: LazyTensor, b: LazyTensor) -> LazyTensor:
        return self.matmul(a, b)

    lower_bmm = lower_mm

    def lower_baddbmm(
        self, shape: Shape, total: LazyTensor, a: LazyTensor, b: LazyTensor, beta: float = 1, alpha: float = 1
    ) -> LazyTensor:
        scaled_total = _scaled(self.broadcast(total, shape).expression, float(beta))
        scaled_product = _scaled(self.matmul(a, b).expression, float(alpha))
        return LazyTensor(shape, apply("add", scaled_total, scaled_product))

    def lower_sum(
        self, shape: Shape, x: LazyTensor, dims: Any = None, keepdim: bool = False, dtype: Any = None
    ) -> LazyTensor:
        return self._reduce_to(shape, x, dims, "add")

    def lower_amax(self, shape: Shape, x: LazyTensor, dims: Any = None, keepdim: bool = False) -> LazyTensor:
        return self._reduce_to(shape, x, dims, "maximum")

    def lower_any(self, shape: Shape, x: LazyTensor, dim: Any = None, keepdim: bool = False) -> LazyTensor:
        is_nonzero = LazyTensor(x.shape, apply("ne", x.expression, 0.0))
        dims = [dim] if isinstance(dim, int) else dim
        return self._reduce_to(shape, is_nonzero, dims, "maximum")

    def lower_mean(self, shape: Shape, x: LazyTensor, dims: Any = None, keepdim: bool = False) -> LazyTensor:
        count = math.prod(x.shape) / math.prod(shape)
        total = self._reduce_to(shape, x, dims, "add")
        return LazyTensor(shape, apply("div", total.expression, count))

    def _reduce_to(self, shape: Shape, x: LazyTensor, dims: list[int] | None, reduce_op: ReduceOp) -> LazyTensor:
        """Reduce `x` along `dims`, or along all axes if there are none. `shape` already reflects `keepdim`."""
        ndim = len(x.shape)
        axes = [dim % max(1, ndim) for dim in dims or range(ndim)]  # a scalar accepts the dims 0 and -1
        return self.reshape(self.reduce(x, axes, reduce_op), shape)


def _crop(amounts: list[int], tensor: Tensor) -> Tensor:
    """Return a view of `tensor` without its edges. A negative amount removes nothing.

    As in `torch.nn.functional.pad`, `amounts` has a pair (before, after) for each axis, starting from the last.
    """
    slices: list[slice] = []
    for before, after in zip(amounts[::2], amounts[1::2], strict=True):
        slices.insert(0, slice(max(0, before), -after if after > 0 else None))
    index: tuple[Any, ...] = (..., *slices)
    return tensor[index]
