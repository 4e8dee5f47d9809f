"""What a traced graph is lowered to: loops that evaluate an expression of strided loads, and store or reduce it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Fold: TypeAlias = Literal["add", "maximum"]


class NotCompilableError(Exception):
    """The step has to run as it is defined. The message says why."""


@dataclass(frozen=True, eq=False)
class Buffer:
    size: int


@dataclass(frozen=True)
class Access:
    """The element at an index is buffer[offset + index·strides]."""

    buffer: Buffer
    strides: Shape
    offset: int = 0


@dataclass(frozen=True)
class Apply:
    """One of the operations in `arithmetic`. Truth values are 0 and 1, and whole numbers are floats too."""

    operation: str
    operands: tuple[Expression, ...]


Expression: TypeAlias = Access | Apply | float


class Kernel(NamedTuple):
    """target[i] = expression[i] for each index of `shape`, folded along the axes on which the target's stride is 0."""

    shape: Shape
    target: Access
    expression: Expression
    fold: Fold = "add"

    @property
    def accesses(self) -> list[Access]:
        """Each once, the target first."""
        return list(dict.fromkeys([self.target, *accesses_in(self.expression)]))

    def rewritten(self, shape: Shape, change: Callable[[Access], Access]) -> Kernel:
        return Kernel(shape, change(self.target), with_accesses(self.expression, change), self.fold)


def apply(operation: str, *operands: Expression) -> Apply:
    return Apply(operation, operands)


def accesses_in(expression: Expression) -> Iterator[Access]:
    if isinstance(expression, Apply):
        for operand in expression.operands:
            yield from accesses_in(operand)
    elif isinstance(expression, Access):
        yield expression


def with_accesses(expression: Expression, change: Callable[[Access], Access]) -> Expression:
    if isinstance(expression, Apply):
        return Apply(expression.operation, tuple(with_accesses(each, change) for each in expression.operands))
    return change(expression) if isinstance(expression, Access) else expression
