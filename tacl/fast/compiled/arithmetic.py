"""Elementwise operations on vectors, as LLVM instructions."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from tacl.core import llvmlite

FROM_LIBM = ["log", "log1p", "erf", "sin", "cos", "pow"]  # rare in a step, so they go lane by lane
_COMPARISONS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "maximum": "maximum"}


class Arithmetic:
    """NaN passes through every operation, because that is how a run is seen to diverge."""

    def __init__(self, builder: Any, bits: int, lanes: int) -> None:
        ir = llvmlite.ir
        self.builder, self.bits, self.lanes = builder, bits, lanes
        self.scalar = ir.FloatType() if bits == 32 else ir.DoubleType()
        self.vector = ir.VectorType(self.scalar, lanes)
        self.add, self.sub, self.mul, self.div = (
            partial(instruction, flags=["contract"])
            for instruction in (builder.fadd, builder.fsub, builder.fmul, builder.fdiv)
        )

    def __call__(self, operation: str, *operands: Any) -> Any:
        if operation in _COMPARISONS:
            return self.builder.uitofp(self.builder.fcmp_ordered(_COMPARISONS[operation], *operands), self.vector)
        if operation in _INTRINSICS:
            return self._call(f"llvm.{_INTRINSICS[operation]}.v{self.lanes}f{self.bits}", *operands)
        if operation in FROM_LIBM:
            name = operation + "f" * (self.bits == 32)
            return self.of_lanes([self._call(name, *(self.lane(x, i) for x in operands)) for i in range(self.lanes)])
        return getattr(self, operation)(*operands)

    def constant(self, value: float) -> Any:
        return self.vector([self.scalar(value)] * self.lanes)

    def lane(self, vector: Any, index: int) -> Any:
        return self.builder.extract_element(vector, llvmlite.ir.IntType(32)(index))

    def of_lanes(self, scalars: list[Any]) -> Any:
        vector = self.constant(0)
        for index, scalar in enumerate(scalars):
            vector = self.builder.insert_element(vector, scalar, llvmlite.ir.IntType(32)(index))
        return vector

    def shuffled(self, first: Any, second: Any, lanes: list[int]) -> Any:
        """The lanes of `second` are numbered on from those of `first`."""
        return self.builder.shuffle_vector(
            first, second, llvmlite.ir.VectorType(llvmlite.ir.IntType(32), len(lanes))(lanes)
        )

    def ne(self, a: Any, b: Any) -> Any:
        return self.builder.uitofp(self.builder.fcmp_unordered("!=", a, b), self.vector)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.fcmp_unordered("!=", condition, self.constant(0)), a, b)

    def exp(self, x: Any) -> Any:
        half_scale, series = self._exponential(x)
        value = self.mul(self.mul(self.add(series, self.constant(1)), half_scale), self.constant(2))
        return self.where(self("lt", x, self.constant(self._lowest)), self.constant(0), value)

    def expm1(self, x: Any) -> Any:
        half_scale, series = self._exponential(x)
        return self.mul(
            self.add(self.mul(half_scale, series), self.sub(half_scale, self.constant(0.5))), self.constant(2)
        )

    def tanh(self, x: Any) -> Any:
        """(e²ˣ − 1) / (e²ˣ + 1), which is 1 to the last bit long before x = 20."""
        twice = self._at_most(self.add(x, x), 40)
        return self.div(grown := self.expm1(twice), self.add(grown, self.constant(2)))

    @property
    def _lowest(self) -> float:
        return -86.0 if self.bits == 32 else -707.0  # below this, 2ⁿ⁻¹ would be no normal number

    def _at_most(self, x: Any, limit: float) -> Any:
        return self.where(self("gt", x, self.constant(limit)), self.constant(limit), x)

    def _exponential(self, x: Any) -> tuple[Any, Any]:
        """2ⁿ⁻¹ and eʳ − 1, where x = n·ln 2 + r and |r| ≤ ln 2 / 2."""
        mantissa, bias, terms = (23, 127, 7) if self.bits == 32 else (52, 1023, 13)
        x = self._at_most(x, (bias + 1.4) * math.log(2))
        x = self.where(self("lt", x, self.constant(self._lowest)), self.constant(self._lowest), x)
        # Adding 1.5·2^mantissa rounds to a whole number, and leaves the exponent of 2ⁿ⁻¹ in the lowest bits.
        shift = self.constant(1.5 * 2**mantissa + bias - 1)
        shifted = self.add(self.mul(x, self.constant(1 / math.log(2))), shift)
        n, high = self.sub(shifted, shift), 355 / 512  # few bits of ln 2, so that n times them is exact
        r = self.add(self.sub(x, self.mul(n, self.constant(high))), self.mul(n, self.constant(2.121944400546905828e-4)))
        series = self.constant(1 / math.factorial(terms))
        for power in range(terms - 1, 0, -1):
            series = self.add(self.mul(series, r), self.constant(1 / math.factorial(power)))
        whole = llvmlite.ir.VectorType(llvmlite.ir.IntType(self.bits), self.lanes)
        half_scale = self.builder.shl(self.builder.bitcast(shifted, whole), whole([mantissa] * self.lanes))
        return self.builder.bitcast(half_scale, self.vector), self.mul(series, r)

    def _call(self, name: str, *operands: Any) -> Any:
        module, kind = self.builder.module, llvmlite.ir.FunctionType(operands[0].type, [x.type for x in operands])
        return self.builder.call(module.globals.get(name) or llvmlite.ir.Function(module, kind, name), operands)
