"""Generates the LLVM function for a kernel that copies a tensor while swapping its last two axes.

Matrix products need many such copies. `LoopWriter` would load or store them one lane at a time. Here, square tiles are
loaded as whole vectors, transposed in registers, and stored as whole vectors.
"""

from __future__ import annotations

from typing import Any

from tacl.fast.compiled.expressions import Access, Kernel
from tacl.fast.compiled.loops import LoopWriter, Registers


def is_transposition(kernel: Kernel) -> bool:
    """Return whether `kernel` only copies from a source with contiguous columns to a target with contiguous rows."""
    source = kernel.expression
    if not isinstance(source, Access) or len(kernel.shape) < 2 or 0 in kernel.target.strides:
        return False
    return kernel.target.strides[-1] == 1 and source.strides[-2] == 1


class TranspositionWriter(LoopWriter):
    """Loads a square tile as one vector for each column, and shuffles those into one vector for each row."""

    def __init__(self, function: Any, kernel: Kernel, bits: int, registers: Registers) -> None:
        super().__init__(function, kernel, bits, registers)
        self.output_axes = list(range(len(kernel.shape)))
        self.row_axis, self.vector_axis = self.output_axes[-2:]
        self.steps = dict.fromkeys(self.output_axes, 1) | {self.row_axis: self.lanes, self.vector_axis: self.lanes}

    def write(self) -> None:
        source = self.kernel.expression
        assert isinstance(source, Access)
        for spans in self._loop_nest(self.output_axes):
            columns = [
                self._load_vector(self._address(source, spans, ((self.vector_axis, column),)))
                for column in range(spans[self.vector_axis].length)
            ]
            columns += [self.math.constant(0)] * (self.lanes - len(columns))  # pad a tile at the edge to a square
            rows = self._transpose(columns)
            for row in range(spans[self.row_axis].length):
                self._store(rows[row], spans, ((self.row_axis, row),))
        self.builder.ret_void()

    def _transpose(self, vectors: list[Any]) -> list[Any]:
        """Transpose n vectors of n lanes.

        Each of log₂ n rounds interleaves every vector of the first half with its counterpart in the second half.
        """
        half = self.lanes // 2
        interleaved = [index for lane in range(self.lanes) for index in (lane, self.lanes + lane)]
        low = interleaved[: self.lanes]
        high = interleaved[self.lanes :]
        for _ in range(half.bit_length()):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [self.math.shuffle(first, second, indices) for first, second in pairs for indices in (low, high)]
        return vectors
