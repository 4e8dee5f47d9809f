"""The compiler's intermediate representation: buffers, elementwise expressions over them, and kernels.

A kernel is one loop nest. At each index of its shape it evaluates an expression, whose leaves are constants and strided
loads, and stores the result. As in torch, a stride of 0 in a load broadcasts. A stride of 0 in the target reduces.
For example, the product c = a @ b of an M×K and a K×N matrix is

    Kernel(
        shape=(M, K, N),
        target=Access(c, strides=(N, 0, 1)),
        expression=apply("mul", Access(a, strides=(K, 1, 0)), Access(b, strides=(0, N, 1))),
        reduce_op="add",
    )

All values have the program's one floating-point type. Integers are stored as floats, and booleans as 0 and 1.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int, ...]
ReduceOp: TypeAlias = Literal["add", "maximum"]


class NotCompilableError(Exception):
    """The step can't be compiled, and has to run uncompiled. The message says why."""


@dataclass(frozen=True, eq=False)
class Buffer:
    """A flat array of `size` floats, which gets its address later. Buffers compare by identity."""

    size: int


@dataclass(frozen=True)
class Access:
    """A strided view of a buffer. Its element at an index is buffer[offset + index·strides]."""

    buffer: Buffer
    strides: Shape
    offset: int = 0


@dataclass(frozen=True)
class Apply:
    """An elementwise operation, named as in `VectorMath`, applied to other expressions."""

    operation: str
    operands: tuple[Expression, ...]


Expression: TypeAlias = Access | Apply | float


class Kernel(NamedTuple):
    """A loop nest that sets target[i] = expression[i] for each index i of `shape`.

    Along the axes on which the target's stride is 0, the values are combined with `reduce_op`.
    """

    shape: Shape
    target: Access
    expression: Expression
    reduce_op: ReduceOp = "add"

    @property
    def accesses(self) -> list[Access]:
        """The kernel's distinct accesses, starting with the target."""
        return list(dict.fromkeys([self.target, *accesses_in(self.expression)]))

    def rewritten(self, shape: Shape, transform: Callable[[Access], Access]) -> Kernel:
        """Return the kernel with a new shape, and with `transform` applied to each access."""
        return Kernel(shape, transform(self.target), map_accesses(self.expression, transform), self.reduce_op)


def apply(operation: str, *operands: Expression) -> Apply:
    """Return the expression `operation(*operands)`."""
    return Apply(operation, operands)


def accesses_in(expression: Expression) -> Iterator[Access]:
    """Yield the accesses in `expression` from left to right, including repeats."""
    if isinstance(expression, Apply):
        for operand in expression.operands:
            yield from accesses_in(operand)
    elif isinstance(expression, Access):
        yield expression


def map_accesses(expression: Expression, transform: Callable[[Access], Access]) -> Expression:
    """Return `expression` with `transform` applied to each access."""
    if isinstance(expression, Apply):
        return Apply(expression.operation, tuple(map_accesses(operand, transform) for operand in expression.operands))
    if isinstance(expression, Access):
        return transform(expression)
    return expression
