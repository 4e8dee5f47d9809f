"""Tensors as expressions that wait to be computed, so that a chain of elementwise steps becomes one loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tacl.core import Tensor, torch
from tacl.fast.compiled.expressions import Access, Apply, Buffer, Expression, Fold, Kernel, Shape, apply, with_accesses

ALIGNMENT = 16  # elements: rows start on a cache line
_LONG_DOT_PRODUCT = 512  # terms: adding up the lanes at its end then costs less than transposing an operand


@dataclass(frozen=True)
class Pending:
    shape: Shape
    expression: Expression

    def viewed(self, view: Callable[[Tensor], Tensor]) -> Pending:
        """torch works out the strides, on stand-ins. It raises a RuntimeError where there are none."""

        def change(access: Access) -> Access:
            stand_in = torch.empty(access.buffer.size, dtype=torch.uint8)
            seen = view(stand_in.as_strided(self.shape, access.strides, access.offset))
            return Access(access.buffer, seen.stride(), int(seen.storage_offset()))

        shape = tuple(view(torch.empty((), dtype=torch.uint8).expand(self.shape)).shape)
        return Pending(shape, with_accesses(self.expression, change))


def allocate(shape: Shape, aligned: bool = True) -> Access:
    strides, size = [], 1
    for length in reversed(shape):
        strides.append(size)
        size *= -(-length // ALIGNMENT) * ALIGNMENT if aligned and size == 1 < length else length
    return Access(Buffer(size), tuple(reversed(strides)))


def _is_dense_along(tensor: Pending, axis: int) -> bool:
    return isinstance(tensor.expression, Access) and tensor.expression.strides[axis] == 1


class Schedule:
    """The kernels so far, in order. Nothing is computed twice, and no element is written after it has been read."""

    def __init__(self) -> None:
        self.kernels: list[Kernel] = []
        self._known: dict[object, Access] = {}

    def kernels_for(self, output: Buffer) -> list[Kernel]:
        """Return the kernels that `output` depends on."""
        needed, kept = {output}, []
        for kernel in reversed(self.kernels):
            if kernel.target.buffer in needed:
                needed.update(access.buffer for access in kernel.accesses)
                kept.append(kernel)
        return kept[::-1]

    def write(self, target: Pending, source: Pending) -> None:
        assert isinstance(target.expression, Access)
        if math.prod(target.shape):
            self.kernels.append(Kernel(target.shape, target.expression, source.expression))

    def copied(self, tensor: Pending, aligned: bool = True) -> Pending:
        if (tensor, aligned) not in self._known:
            self._known[tensor, aligned] = allocate(tensor.shape, aligned)
            self.write(Pending(tensor.shape, self._known[tensor, aligned]), tensor)
        return Pending(tensor.shape, self._known[tensor, aligned])

    def computed(self, tensor: Pending) -> Pending:
        return self.copied(tensor) if isinstance(tensor.expression, Apply) else tensor

    def broadcast(self, tensor: Pending, shape: Shape) -> Pending:
        grows = math.prod(shape) > math.prod(tensor.shape)
        return (self.computed(tensor) if grows else tensor).viewed(lambda t: t.expand(shape))

    def reshaped(self, tensor: Pending, shape: Shape) -> Pending:
        try:
            return tensor.viewed(lambda t: t.view(shape))
        except RuntimeError:
            return self.copied(tensor, aligned=False).viewed(lambda t: t.view(shape))

    def folded(self, tensor: Pending, axes: Sequence[int], fold: Fold = "add") -> Pending:
        """The axes stay, with a length of 1."""
        shape = tuple(1 if axis in axes else length for axis, length in enumerate(tensor.shape))
        if shape == tensor.shape:
            return tensor
        if (key := (tensor, shape, fold)) not in self._known:
            result = self._known[key] = allocate(shape)
            strides = tuple(0 if axis in axes else stride for axis, stride in enumerate(result.strides))
            self.kernels.append(Kernel(tensor.shape, Access(result.buffer, strides), tensor.expression, fold))
        return Pending(shape, self._known[key])

    def product(self, a: Pending, b: Pending) -> Pending:
        """c[…, m, n] = Σ_k a[…, m, k]·b[…, k, n]"""
        *batch, rows, inner = a.shape
        columns = b.shape[-1]
        # The loop loads rows of b as vectors, unless it can take long dot products of a's rows and b's columns.
        has_long_dot_products = inner >= _LONG_DOT_PRODUCT and _is_dense_along(a, -1) and _is_dense_along(b, -2)
        if min(rows, inner, columns) > 1 and not (has_long_dot_products or _is_dense_along(b, -1)):
            b = self.copied(b)
        shape = (*batch, rows, inner, columns)
        left, right = a.viewed(lambda t: t.unsqueeze(-1)), b.viewed(lambda t: t.unsqueeze(-3))
        terms = Pending(shape, apply("mul", *(self.broadcast(each, shape).expression for each in (left, right))))
        return self.folded(terms, [len(shape) - 2]).viewed(lambda t: t.squeeze(-2))
