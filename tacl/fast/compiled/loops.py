"""Generates the LLVM function for a kernel: a nest of vectorised, tiled loops.

Each axis of a kernel is either an output axis, or a reduced axis along which the target's stride is 0. One axis of
either kind is the vector axis: successive positions along it share a SIMD vector. The generated code is

    for each tile of the output axes:
        set one accumulator for each cell of the tile
        for each position on the reduced axes:
            for each cell of the tile:                  (unrolled)
                accumulate the expression
        store the accumulators

A tile is the block of results that one iteration computes, and a cell is one vector of it. The tile is sized so that
its accumulators and operands stay in registers, which is what makes a matrix product fast. A kernel without reduced
axes stores each cell's value directly.

The Python code here runs at compile time and only emits instructions. llvmlite's values are typed as `Any`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from tacl.core import llvmlite
from tacl.fast.compiled.arithmetic import VectorMath
from tacl.fast.compiled.expressions import Access, Apply, Expression, Kernel

# The cost, in ordinary loads, of a vector whose lanes are not adjacent in memory, or have to be reduced to one value.
_LANEWISE_COST = 10
# With more rows in a tile, their addresses no longer fit in the general-purpose registers.
_MAX_TILE_ROWS = 10
# A tile is one vector wide for every this many vector registers.
_REGISTERS_PER_TILE_COLUMN = 8
# Vectors may start at any element, so LLVM may assume no more than the alignment of a float32.
_ALIGNMENT_BYTES = 4


class Registers(NamedTuple):
    """A CPU's vector registers: how many floats each holds, and how many of them there are."""

    lanes: int
    available: int


class _Span(NamedTuple):
    """The part of an axis that one iteration covers: `length` positions, from the run-time value `start`."""

    start: Any
    length: int


_Spans: TypeAlias = dict[int, _Span]  # by axis
_Cell: TypeAlias = tuple[tuple[int, int], ...]  # pairs of an axis and an offset from the start of its span


class LoopWriter:
    """Writes the body of an LLVM function that runs a kernel.

    A load may read up to one vector past the end of a row. A store never writes past it.

    Args:
        function: The empty function. It takes one pointer for each of the kernel's accesses.
        kernel: The kernel.
        bits: The size of a float, 32 or 64.
        registers: The vector registers to plan for.

    Attributes:
        vector_axis: The axis along which values are packed into vectors.
        output_axes: The axes of the outer loops, outermost first.
        reduced_axes: The axes of the inner loops, outermost first.
        steps: How many positions of each axis one iteration covers.
    """

    def __init__(self, function: Any, kernel: Kernel, bits: int, registers: Registers) -> None:
        self.kernel = kernel
        self.lanes = registers.lanes
        self.builder = llvmlite.ir.IRBuilder(function.append_basic_block())
        self.math = VectorMath(self.builder, bits, self.lanes)
        self.int64 = llvmlite.ir.IntType(64)
        self.pointers = dict(zip(kernel.accesses, function.args, strict=True))

        axes = range(len(kernel.shape))
        self.reduced_axes = [axis for axis in axes if kernel.target.strides[axis] == 0]
        self.output_axes = [axis for axis in axes if axis not in self.reduced_axes]
        self.vector_axis = min(reversed(axes), key=self._vectorisation_cost)  # the later axis wins a tie
        # Make the vector axis the innermost loop of its kind.
        self.reduced_axes.sort(key=lambda axis: axis == self.vector_axis)
        self.output_axes.sort(key=lambda axis: axis == self.vector_axis)

        max_tile_width = registers.available // _REGISTERS_PER_TILE_COLUMN
        vectors_per_step = 1 if self.vector_axis in self.reduced_axes else max_tile_width
        self.steps = dict.fromkeys(axes, 1) | {self.vector_axis: vectors_per_step * self.lanes}
        if self.reduced_axes and any(axis != self.vector_axis for axis in self.output_axes):
            self._choose_tile(registers, max_tile_width)

    def write(self) -> None:
        """Emit the whole body of the function."""
        for spans in self._loop_nest(self.output_axes):
            cells = self._cells(spans)
            if self.reduced_axes:
                results = self._reduce(spans, cells)
            else:
                results = [self._evaluate(self.kernel.expression, spans, cell, {}) for cell in cells]
            for cell, result in zip(cells, results, strict=True):
                self._store(result, spans, cell)
        self.builder.ret_void()

    def _choose_tile(self, registers: Registers, max_width: int) -> None:
        """Set the steps of the last output axes, so that a tile's results and its operands fill the registers."""
        shape = self.kernel.shape
        if self.vector_axis in self.output_axes:
            row_axis = self.output_axes[-2]
            width = math.ceil(min(self.steps[self.vector_axis], shape[self.vector_axis]) / self.lanes)
            # A tile reads a strip of each operand. The larger operand belongs to the outer loop, so that it is read
            # once, while the smaller stays in cache.
            if shape[self.vector_axis] > shape[row_axis]:
                self.output_axes[-2:] = [self.vector_axis, row_axis]
        else:
            row_axis = self.output_axes[-1]
            width = 1
            if len(self.output_axes) > 1:
                column_axis = self.output_axes[-2]
                width = _balanced_step(shape[column_axis], max_width)
                self.steps[column_axis] = width
        # Each column needs a register for every row and one for its operand. Two more are left for temporaries.
        rows_that_fit = (registers.available - 2) // width - 1
        self.steps[row_axis] = _balanced_step(shape[row_axis], min(_MAX_TILE_ROWS, rows_that_fit))

    def _vectorisation_cost(self, axis: int) -> float:
        """Estimate the cost of one evaluation of the expression, in loads, if `axis` were the vector axis."""
        target, *loads = self.kernel.accesses
        length = self.kernel.shape[axis]
        terms_per_result = math.prod(self.kernel.shape[reduced] for reduced in self.reduced_axes)
        vectors_per_element = math.ceil(length / self.lanes) / length
        load_cost = 1 + sum(1 if load.strides[axis] in (0, 1) else _LANEWISE_COST for load in loads)
        if axis in self.reduced_axes:
            return vectors_per_element * load_cost + _LANEWISE_COST / terms_per_result
        store_cost = 1 if target.strides[axis] == 1 else _LANEWISE_COST
        return vectors_per_element * (load_cost + store_cost / terms_per_result)

    def _loop_nest(self, axes: list[int]) -> Iterator[_Spans]:
        """Emit nested loops over `axes`. Whatever the caller emits at each yield becomes a body, as in `_loop`."""
        if not axes:
            yield {}
            return
        axis, *inner_axes = axes
        for span in self._loop(self.kernel.shape[axis], self.steps[axis]):
            for inner_spans in self._loop_nest(inner_axes):
                yield {axis: span} | inner_spans

    def _loop(self, length: int, step: int) -> Iterator[_Span]:
        """Emit a loop over `length` positions, `step` at a time.

        This yields at most twice, and the caller emits the body each time: inside the loop over the full steps, and
        then after it for the remainder.
        """
        builder = self.builder
        end = length // step * step
        if end:
            before = builder.block
            body = builder.append_basic_block()
            builder.branch(body)
            builder.position_at_end(body)
            start = builder.phi(self.int64)
            start.add_incoming(self.int64(0), before)
            yield _Span(start, step)
            next_start = builder.add(start, self.int64(step))
            start.add_incoming(next_start, builder.block)
            continues = builder.icmp_signed("<", next_start, self.int64(end))
            after = builder.append_basic_block()
            builder.cbranch(continues, body, after)
            builder.position_at_end(after)
        if length > end:
            yield _Span(self.int64(end), length - end)

    def _cells(self, spans: _Spans) -> list[_Cell]:
        """Return the cells of a tile, in the order in which they are computed.

        The shorter axis varies fastest, so that its few operands stay in registers while they are reused.
        """
        offsets = {
            axis: range(0, span.length, self.lanes if axis == self.vector_axis else 1) for axis, span in spans.items()
        }
        axes = sorted(offsets, key=lambda axis: -len(offsets[axis]))
        positions = product(*(offsets[axis] for axis in axes))
        return [tuple(zip(axes, position, strict=True)) for position in positions]

    def _reduce(self, spans: _Spans, cells: list[_Cell]) -> list[Any]:
        """Emit the loops over the reduced axes for one tile, and return each cell's result."""
        builder = self.builder
        reduce_op = self.kernel.reduce_op
        identity = self.math.constant(0 if reduce_op == "add" else -math.inf)
        with builder.goto_entry_block():  # LLVM turns stack slots into registers only if they are allocated here
            accumulators = [builder.alloca(self.math.vector_type) for _ in cells]
        for accumulator in accumulators:
            builder.store(identity, accumulator)

        for inner_spans in self._loop_nest(self.reduced_axes):
            emitted: dict[object, Any] = {}  # shared by the cells, so that each operand is loaded once
            for cell, accumulator in zip(cells, accumulators, strict=True):
                term = self._evaluate(self.kernel.expression, spans | inner_spans, cell, emitted)
                if self.vector_axis in inner_spans:
                    term = self._mask_unused_lanes(term, inner_spans[self.vector_axis].length, identity)
                builder.store(self.math.apply(reduce_op, builder.load(accumulator), term), accumulator)

        results = [builder.load(accumulator) for accumulator in accumulators]
        return self._reduce_lanes(results) if self.vector_axis in self.reduced_axes else results

    def _mask_unused_lanes(self, vector: Any, used: int, identity: Any) -> Any:
        """Replace all but the first `used` lanes with `identity`, since they lie past the end of the row."""
        if used >= self.lanes:
            return vector
        indices = [lane if lane < used else self.lanes + used for lane in range(self.lanes)]
        return self.math.shuffle(vector, identity, indices)

    def _reduce_lanes(self, vectors: list[Any]) -> list[Any]:
        """Reduce each vector across its lanes, by combining pairs of lanes. Every lane ends up with the result."""
        distance = self.lanes // 2
        while distance:
            partners = [lane ^ distance for lane in range(self.lanes)]
            vectors = [
                self.math.apply(self.kernel.reduce_op, vector, self.math.shuffle(vector, vector, partners))
                for vector in vectors
            ]
            distance //= 2
        return vectors

    def _evaluate(self, expression: Expression, spans: _Spans, cell: _Cell, emitted: dict[object, Any]) -> Any:
        """Emit `expression` at `cell` and return its vector. Values in the cache `emitted` are reused."""
        if isinstance(expression, float):
            return self.math.constant(expression)
        # A load is the same for all cells that differ only on axes along which it broadcasts.
        if isinstance(expression, Access):
            position = tuple((axis, offset) for axis, offset in cell if expression.strides[axis])
        else:
            position = cell
        key = (expression, position)
        if key not in emitted:
            if isinstance(expression, Apply):
                operands = [self._evaluate(operand, spans, cell, emitted) for operand in expression.operands]
                emitted[key] = self.math.apply(expression.operation, *operands)
            else:
                assert isinstance(expression, Access)
                emitted[key] = self._load(expression, spans, cell)
        return emitted[key]

    def _load(self, access: Access, spans: _Spans, cell: _Cell) -> Any:
        """Load the vector of `access` at `cell`: all at once, by broadcasting a scalar, or lane by lane."""
        stride = access.strides[self.vector_axis]
        address = self._address(access, spans, cell)
        if stride == 1:
            return self._load_vector(address)
        count = self._lanes_in_use(spans, cell) if stride else 1
        scalars = [self.builder.load(self._advance(address, lane * stride)) for lane in range(count)]
        vector = self.math.from_lanes(scalars)
        if stride == 0:
            return self.math.shuffle(vector, vector, [0] * self.lanes)
        return vector

    def _load_vector(self, address: Any) -> Any:
        pointer = self.builder.bitcast(address, self.math.vector_type.as_pointer())
        return self.builder.load(pointer, align=_ALIGNMENT_BYTES)

    def _store(self, vector: Any, spans: _Spans, cell: _Cell) -> None:
        """Store the lanes of `vector` that are in use to the kernel's target at `cell`."""
        stride = self.kernel.target.strides[self.vector_axis]
        address = self._address(self.kernel.target, spans, cell)
        count = self._lanes_in_use(spans, cell) if stride else 1
        if stride == 1:
            used_lanes = self.math.shuffle(vector, vector, list(range(count)))
            pointer = self.builder.bitcast(address, used_lanes.type.as_pointer())
            self.builder.store(used_lanes, pointer, align=_ALIGNMENT_BYTES)
        else:
            for lane in range(count):
                self.builder.store(self.math.lane(vector, lane), self._advance(address, lane * stride))

    def _lanes_in_use(self, spans: _Spans, cell: _Cell) -> int:
        """Return how many lanes of the vector at `cell` lie within the span of the vector axis."""
        offset = dict(cell).get(self.vector_axis, 0)
        return min(self.lanes, spans[self.vector_axis].length - offset)

    def _address(self, access: Access, spans: _Spans, cell: _Cell) -> Any:
        """Return a pointer to the first element of `access` at `cell`."""
        address = self.pointers[access]
        for axis, span in spans.items():
            stride = access.strides[axis]
            if stride:
                address = self.builder.gep(address, [self.builder.mul(span.start, self.int64(stride))], inbounds=True)
        return self._advance(address, sum(access.strides[axis] * offset for axis, offset in cell))

    def _advance(self, address: Any, elements: int) -> Any:
        return self.builder.gep(address, [self.int64(elements)], inbounds=True)


def _balanced_step(length: int, max_step: int) -> int:
    """Return the shortest step that covers `length` in as few steps as `max_step`, so that the last is not tiny."""
    return math.ceil(length / math.ceil(length / max_step))
