"""Decides which tensors are stored in memory, and so which operators are fused into one kernel.

During lowering, a tensor is a `LazyTensor`: an expression that has not been computed yet. An elementwise operator only
builds a larger expression, and a view only changes the strides in it, so a chain of them becomes a single loop.
A kernel is emitted only where values are needed in memory: for a reduction, for a reshape that strides can't express,
or to avoid computing an expression repeatedly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tacl.core import Tensor, torch
from tacl.fast.compiled.expressions import (
    Access,
    Apply,
    Buffer,
    Expression,
    Kernel,
    ReduceOp,
    Shape,
    apply,
    map_accesses,
)

ALIGNMENT = 16  # in elements, so that rows start on a cache line
# With this many terms, summing the lanes at the end of a dot product costs less than transposing an operand.
_LONG_DOT_PRODUCT = 512


@dataclass(frozen=True)
class LazyTensor:
    """A tensor as an expression for its elements. If that is a single `Access`, the tensor is already in memory."""

    shape: Shape
    expression: Expression

    def apply_view(self, view: Callable[[Tensor], Tensor]) -> LazyTensor:
        """Return the result of a torch view, such as `lambda t: t.transpose(0, 1)`, without computing anything.

        The view is applied to a dummy tensor for each access, so that torch works out the new strides.

        Raises:
            RuntimeError: If no strides can express the view.
        """

        def view_access(access: Access) -> Access:
            dummy = torch.empty(access.buffer.size, dtype=torch.uint8)
            result = view(dummy.as_strided(self.shape, access.strides, access.offset))
            return Access(access.buffer, result.stride(), int(result.storage_offset()))

        shape = tuple(view(torch.empty((), dtype=torch.uint8).expand(self.shape)).shape)
        return LazyTensor(shape, map_accesses(self.expression, view_access))


def allocate(shape: Shape, aligned: bool = True) -> Access:
    """Return a new buffer for a row-major tensor of `shape`.

    If `aligned`, the last axis that is longer than 1 is padded to a multiple of `ALIGNMENT`. Otherwise the tensor is
    contiguous, as in torch.
    """
    strides = []
    size = 1
    for length in reversed(shape):
        strides.append(size)
        if aligned and size == 1 and length > 1:
            size = math.ceil(length / ALIGNMENT) * ALIGNMENT
        else:
            size *= length
    return Access(Buffer(size), tuple(reversed(strides)))


def _is_contiguous_along(tensor: LazyTensor, axis: int) -> bool:
    return isinstance(tensor.expression, Access) and tensor.expression.strides[axis] == 1


class Schedule:
    """A growing list of kernels in execution order, with the tensor operations that can add to it.

    No element is written after it has been read, so an expression has the same value wherever it is evaluated.
    Repeated copies and reductions therefore reuse the first result.
    """

    def __init__(self) -> None:
        self.kernels: list[Kernel] = []
        self._results: dict[object, Access] = {}  # of the copies and reductions so far

    def kernels_for(self, output: Buffer) -> list[Kernel]:
        """Return the kernels that `output` depends on, in execution order."""
        needed_buffers = {output}
        needed_kernels = []
        for kernel in reversed(self.kernels):
            if kernel.target.buffer in needed_buffers:
                needed_buffers.update(access.buffer for access in kernel.accesses)
                needed_kernels.append(kernel)
        return needed_kernels[::-1]

    def write(self, target: LazyTensor, source: LazyTensor) -> None:
        """Add a kernel that computes `source` into `target`, which must be in memory. An empty tensor needs none."""
        assert isinstance(target.expression, Access)
        if math.prod(target.shape):
            self.kernels.append(Kernel(target.shape, target.expression, source.expression))

    def copy(self, tensor: LazyTensor, aligned: bool = True) -> LazyTensor:
        """Return `tensor` in a row-major buffer of its own."""
        key = (tensor, aligned)
        if key not in self._results:
            self._results[key] = allocate(tensor.shape, aligned)
            self.write(LazyTensor(tensor.shape, self._results[key]), tensor)
        return LazyTensor(tensor.shape, self._results[key])

    def materialize(self, tensor: LazyTensor) -> LazyTensor:
        """Compute `tensor` into memory, unless it is already a plain load or a constant."""
        return self.copy(tensor) if isinstance(tensor.expression, Apply) else tensor

    def broadcast(self, tensor: LazyTensor, shape: Shape) -> LazyTensor:
        """Expand `tensor` to `shape`. If that repeats its elements, they are computed first, so only once."""
        if math.prod(shape) > math.prod(tensor.shape):
            tensor = self.materialize(tensor)
        return tensor.apply_view(lambda t: t.expand(shape))

    def reshape(self, tensor: LazyTensor, shape: Shape) -> LazyTensor:
        """Reshape `tensor`: as a view where its strides allow that, and otherwise through a contiguous copy."""
        try:
            return tensor.apply_view(lambda t: t.view(shape))
        except RuntimeError:
            return self.copy(tensor, aligned=False).apply_view(lambda t: t.view(shape))

    def reduce(self, tensor: LazyTensor, axes: Sequence[int], reduce_op: ReduceOp = "add") -> LazyTensor:
        """Reduce `tensor` along `axes`, which remain with a length of 1, as with `keepdim=True`."""
        shape = tuple(1 if axis in axes else length for axis, length in enumerate(tensor.shape))
        if shape == tensor.shape:
            return tensor
        key = (tensor, shape, reduce_op)
        if key not in self._results:
            result = self._results[key] = allocate(shape)
            strides = tuple(0 if axis in axes else stride for axis, stride in enumerate(result.strides))
            self.kernels.append(Kernel(tensor.shape, Access(result.buffer, strides), tensor.expression, reduce_op))
        return LazyTensor(shape, self._results[key])

    def matmul(self, a: LazyTensor, b: LazyTensor) -> LazyTensor:
        """Return c[…, m, n] = Σ_k a[…, m, k]·b[…, k, n], as a broadcast product and a sum in one kernel."""
        *batch, rows, inner = a.shape
        columns = b.shape[-1]
        # The loop loads b's rows as vectors, so they should be contiguous. The exception is where it can take long
        # dot products of a's rows and b's columns instead.
        has_long_dot_products = (
            inner >= _LONG_DOT_PRODUCT and _is_contiguous_along(a, -1) and _is_contiguous_along(b, -2)
        )
        if min(rows, inner, columns) > 1 and not has_long_dot_products and not _is_contiguous_along(b, -1):
            b = self.copy(b)
        shape = (*batch, rows, inner, columns)
        left = self.broadcast(a.apply_view(lambda t: t.unsqueeze(-1)), shape)
        right = self.broadcast(b.apply_view(lambda t: t.unsqueeze(-3)), shape)
        terms = LazyTensor(shape, apply("mul", left.expression, right.expression))
        inner_axis = len(shape) - 2
        return self.reduce(terms, [inner_axis]).apply_view(lambda t: t.squeeze(-2))
