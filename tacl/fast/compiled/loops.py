"""A kernel as a nest of vector loops. A fold keeps a tile of its results in registers, as a matrix product must."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from tacl.core import llvmlite
from tacl.fast.compiled.arithmetic import Arithmetic
from tacl.fast.compiled.expressions import Access, Apply, Expression, Kernel

_SCATTERED = 10  # what a vector costs whose lanes lie apart, or have to be folded, in ordinary loads
_MOST_ROWS = 10  # of a tile: beyond that, their addresses no longer fit in the general registers


class Registers(NamedTuple):
    lanes: int
    available: int


class _Span(NamedTuple):
    """`length` positions of an axis, from `start` on."""

    start: Any
    length: int


_Spans: TypeAlias = dict[int, _Span]
_Cell: TypeAlias = tuple[tuple[int, int], ...]  # for each axis, the distance from the start of its span


class Loops:
    """Writes the body of `function`, which gets one pointer for each of the kernel's accesses.

    A load may run up to a vector past the end of a row. A store never does.
    """

    def __init__(self, function: Any, kernel: Kernel, bits: int, registers: Registers) -> None:
        self.kernel, self.lanes = kernel, registers.lanes
        self.builder = llvmlite.ir.IRBuilder(function.append_basic_block())
        self.math, self.index = Arithmetic(self.builder, bits, self.lanes), llvmlite.ir.IntType(64)
        self.pointers = dict(zip(kernel.accesses, function.args, strict=True))
        axes = range(len(kernel.shape))
        self.folded = [axis for axis in axes if kernel.target.strides[axis] == 0]
        self.along = min(reversed(axes), key=self._cost_of_vectors_along)
        self.kept = sorted(set(axes) - set(self.folded), key=lambda axis: axis == self.along)
        self.folded.sort(key=lambda axis: axis == self.along)

        vectors = 1 if self.along in self.folded else registers.available // 8
        self.steps = dict.fromkeys(axes, 1) | {self.along: vectors * self.lanes}
        if self.folded and len(self.kept) > (self.along in self.kept):
            self._choose_tile(registers)

    def write(self) -> None:
        for spans in self._nest(self.kept):
            cells = self._cells(spans)
            if self.folded:
                results = self._fold(spans, cells)
            else:
                results = [self._evaluate(self.kernel.expression, spans, cell, {}) for cell in cells]
            for cell, result in zip(cells, results, strict=True):
                self._store(result, spans, cell)
        self.builder.ret_void()

    def _choose_tile(self, registers: Registers) -> None:
        """Set the steps of the last kept axes, so that a tile's results and its operands fill the registers."""
        shape = self.kernel.shape
        if self.along in self.kept:
            rows, width = self.kept[-2], math.ceil(min(self.steps[self.along], shape[self.along]) / self.lanes)
            # A tile reads a strip of each operand. The larger one is read once, while the smaller stays in cache.
            if shape[self.along] > shape[rows]:
                self.kept[-2:] = self.along, rows
        else:
            rows, width = self.kept[-1], 1
            if len(self.kept) > 1:
                width = self.steps[self.kept[-2]] = _even_step(shape[self.kept[-2]], registers.available // 8)
        self.steps[rows] = _even_step(shape[rows], min(_MOST_ROWS, (registers.available - 2) // width - 1))

    def _cost_of_vectors_along(self, axis: int) -> float:
        target, *loads = self.kernel.accesses
        length, terms = self.kernel.shape[axis], math.prod(self.kernel.shape[each] for each in self.folded)
        loading = 1 + sum(1 if load.strides[axis] in (0, 1) else _SCATTERED for load in loads)
        vectors = math.ceil(length / self.lanes) / length
        if axis in self.folded:
            return vectors * loading + _SCATTERED / terms
        return vectors * (loading + (1 if target.strides[axis] == 1 else _SCATTERED) / terms)

    def _nest(self, axes: list[int]) -> Iterator[_Spans]:
        """What is written while this yields becomes the body of the loops, and then of their remainders."""
        if not axes:
            yield {}
            return
        for span in self._loop(self.kernel.shape[axes[0]], self.steps[axes[0]]):
            yield from ({axes[0]: span} | inner for inner in self._nest(axes[1:]))

    def _loop(self, length: int, step: int) -> Iterator[_Span]:
        builder, end = self.builder, length // step * step
        if end:
            before, body = builder.block, builder.append_basic_block()
            builder.branch(body)
            builder.position_at_end(body)
            start = builder.phi(self.index)
            start.add_incoming(self.index(0), before)
            yield _Span(start, step)
            start.add_incoming(following := builder.add(start, self.index(step)), builder.block)
            builder.cbranch(
                builder.icmp_signed("<", following, self.index(end)), body, after := builder.append_basic_block()
            )
            builder.position_at_end(after)
        if length > end:
            yield _Span(self.index(end), length - end)

    def _cells(self, spans: _Spans) -> list[_Cell]:
        """Return the positions within a tile, in the order in which they are computed.

        The shorter axis varies fastest, so that its few operands stay in registers while they are reused.
        """
        distances = {
            axis: range(0, span.length, self.lanes if axis == self.along else 1) for axis, span in spans.items()
        }
        axes = sorted(distances, key=lambda axis: -len(distances[axis]))
        return [tuple(zip(axes, each, strict=True)) for each in product(*(distances[axis] for axis in axes))]

    def _fold(self, spans: _Spans, cells: list[_Cell]) -> list[Any]:
        builder, fold = self.builder, self.kernel.fold
        neutral = self.math.constant(0 if fold == "add" else -math.inf)
        with builder.goto_entry_block():
            totals = [builder.alloca(self.math.vector) for _ in cells]
        for total in totals:
            builder.store(neutral, total)
        for inner in self._nest(self.folded):
            loaded: dict[object, Any] = {}
            for cell, total in zip(cells, totals, strict=True):
                term = self._evaluate(self.kernel.expression, spans | inner, cell, loaded)
                if self.along in inner and (used := inner[self.along].length) < self.lanes:
                    term = self.math.shuffled(
                        term, neutral, [min(i, used) + self.lanes * (i >= used) for i in range(self.lanes)]
                    )
                builder.store(self.math(fold, builder.load(total), term), total)
        results = [builder.load(total) for total in totals]
        distance = self.lanes if self.along in self.folded else 1
        while distance := distance // 2:
            partners = [lane ^ distance for lane in range(self.lanes)]
            results = [self.math(fold, each, self.math.shuffled(each, each, partners)) for each in results]
        return results

    def _evaluate(self, expression: Expression, spans: _Spans, cell: _Cell, known: dict[object, Any]) -> Any:
        if isinstance(expression, float):
            return self.math.constant(expression)
        moves = expression.strides if isinstance(expression, Access) else self.kernel.shape
        key = (expression, tuple(place for place in cell if moves[place[0]]))
        if key not in known and isinstance(expression, Apply):
            operands = (self._evaluate(operand, spans, cell, known) for operand in expression.operands)
            known[key] = self.math(expression.operation, *operands)
        elif key not in known:
            assert isinstance(expression, Access)
            known[key] = self._load(expression, spans, cell)
        return known[key]

    def _load(self, access: Access, spans: _Spans, cell: _Cell) -> Any:
        stride, address = access.strides[self.along], self._address(access, spans, cell)
        if stride == 1:
            return self._load_vector(address)
        count = self._lanes_in_use(spans, cell) if stride else 1
        vector = self.math.of_lanes([self.builder.load(self._beyond(address, i * stride)) for i in range(count)])
        return vector if stride else self.math.shuffled(vector, vector, [0] * self.lanes)

    def _load_vector(self, address: Any) -> Any:
        return self.builder.load(self.builder.bitcast(address, self.math.vector.as_pointer()), align=4)

    def _store(self, vector: Any, spans: _Spans, cell: _Cell) -> None:
        stride, address = self.kernel.target.strides[self.along], self._address(self.kernel.target, spans, cell)
        count = self._lanes_in_use(spans, cell) if stride else 1
        if stride == 1:
            part = self.math.shuffled(vector, vector, list(range(count)))
            self.builder.store(part, self.builder.bitcast(address, part.type.as_pointer()), align=4)
            return
        for lane in range(count):
            self.builder.store(self.math.lane(vector, lane), self._beyond(address, lane * stride))

    def _lanes_in_use(self, spans: _Spans, cell: _Cell) -> int:
        return min(self.lanes, spans[self.along].length - dict(cell).get(self.along, 0))

    def _address(self, access: Access, spans: _Spans, cell: _Cell) -> Any:
        address = self.pointers[access]
        for axis, span in spans.items():
            if stride := access.strides[axis]:
                address = self.builder.gep(address, [self.builder.mul(span.start, self.index(stride))], inbounds=True)
        return self._beyond(address, _distance(access, cell))

    def _beyond(self, address: Any, elements: int) -> Any:
        return self.builder.gep(address, [self.index(elements)], inbounds=True)


def _distance(access: Access, cell: _Cell) -> int:
    return sum(access.strides[axis] * distance for axis, distance in cell)


def _even_step(length: int, most: int) -> int:
    """Return the shortest step that covers `length` in as few steps as `most` does, so that the last is not tiny."""
    return math.ceil(length / math.ceil(length / most))
