"""A copy that swaps its last two axes, done in registers. Matrix products need many."""

from __future__ import annotations

from typing import Any

from tacl.fast.compiled.expressions import Access, Kernel
from tacl.fast.compiled.loops import Loops, Registers


def is_transposition(kernel: Kernel) -> bool:
    source, target = kernel.expression, kernel.target
    if not isinstance(source, Access) or len(kernel.shape) < 2 or 0 in target.strides:
        return False
    return target.strides[-1] == 1 and source.strides[-2] == 1


class Transposition(Loops):
    """Loads a square tile as one vector for each column, and shuffles those into one vector for each row."""

    def __init__(self, function: Any, kernel: Kernel, bits: int, registers: Registers) -> None:
        super().__init__(function, kernel, bits, registers)
        self.kept = list(range(len(kernel.shape)))
        self.rows, self.along = self.kept[-2:]
        self.steps = dict.fromkeys(self.kept, 1) | {self.rows: self.lanes, self.along: self.lanes}

    def write(self) -> None:
        source = self.kernel.expression
        assert isinstance(source, Access)
        for spans in self._nest(self.kept):
            columns = [
                self._load_vector(self._address(source, spans, ((self.along, column),)))
                for column in range(spans[self.along].length)
            ]
            columns += [self.math.constant(0)] * (self.lanes - len(columns))
            for row, vector in enumerate(self._transposed(columns)[: spans[self.rows].length]):
                self._store(vector, spans, ((self.rows, row),))
        self.builder.ret_void()

    def _transposed(self, vectors: list[Any]) -> list[Any]:
        """Interleaving each vector of the first half with its partner in the second, log₂ n times, transposes n."""
        half = self.lanes // 2
        low, high = ([start + i // 2 + i % 2 * self.lanes for i in range(self.lanes)] for start in (0, half))
        for _ in range(half.bit_length()):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [self.math.shuffled(first, second, lanes) for first, second in pairs for lanes in (low, high)]
        return vectors
