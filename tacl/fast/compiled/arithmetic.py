"""Emits LLVM instructions for elementwise operations on SIMD vectors.

A vector holds a fixed number of floats, called its lanes. llvmlite has no type hints, so its values are typed as `Any`.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

from tacl.core import llvmlite

# These are rare in a step, so they call the C math library on one lane at a time.
LIBM_FUNCTIONS = ["log", "log1p", "erf", "sin", "cos", "pow"]
_COMPARISONS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "maximum": "maximum"}

# ln 2 = _LN2_HIGH − _LN2_EXCESS. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_EXCESS = 2.121944400546905828e-4
_TANH_SATURATION = 20  # tanh x is 1 to the last bit long before x reaches this


class _FloatFormat(NamedTuple):
    """What the exponential needs to know about a floating-point type."""

    mantissa_bits: int
    exponent_bias: int
    taylor_terms: int  # enough for full precision
    min_exp_argument: float  # below this, the scale 2ⁿ⁻¹ would be subnormal


_FORMATS = {32: _FloatFormat(23, 127, 7, -86.0), 64: _FloatFormat(52, 1023, 13, -707.0)}


class VectorMath:
    """Emits operations on vectors of `lanes` floats of `bits` bits each, at the current position of an IR builder.

    Booleans are the floats 0 and 1. The arithmetic propagates NaN, because that is how a diverged run is detected.
    """

    def __init__(self, builder: Any, bits: int, lanes: int) -> None:
        ir = llvmlite.ir
        self.builder = builder
        self.bits = bits
        self.lanes = lanes
        self.scalar_type = ir.FloatType() if bits == 32 else ir.DoubleType()
        self.vector_type = ir.VectorType(self.scalar_type, lanes)
        self._format = _FORMATS[bits]
        # The flag "contract" lets LLVM fuse a multiplication and an addition into one instruction.
        self.add = partial(builder.fadd, flags=["contract"])
        self.sub = partial(builder.fsub, flags=["contract"])
        self.mul = partial(builder.fmul, flags=["contract"])
        self.div = partial(builder.fdiv, flags=["contract"])

    def apply(self, operation: str, *operands: Any) -> Any:
        """Emit an operation by name: one from the tables above, or else the attribute of that name."""
        if operation in _COMPARISONS:
            is_true = self.builder.fcmp_ordered(_COMPARISONS[operation], *operands)
            return self.builder.uitofp(is_true, self.vector_type)
        if operation in _INTRINSICS:
            return self._call(f"llvm.{_INTRINSICS[operation]}.v{self.lanes}f{self.bits}", *operands)
        if operation in LIBM_FUNCTIONS:
            name = f"{operation}f" if self.bits == 32 else operation
            results = [self._call(name, *(self.lane(x, index) for x in operands)) for index in range(self.lanes)]
            return self.from_lanes(results)
        return getattr(self, operation)(*operands)

    def constant(self, value: float) -> Any:
        """Return a vector with `value` in every lane."""
        return self.vector_type([self.scalar_type(value)] * self.lanes)

    def lane(self, vector: Any, index: int) -> Any:
        """Return one lane of `vector` as a scalar."""
        return self.builder.extract_element(vector, llvmlite.ir.IntType(32)(index))

    def from_lanes(self, scalars: list[Any]) -> Any:
        """Return a vector of `scalars`, padded with zeros."""
        vector = self.constant(0)
        for index, scalar in enumerate(scalars):
            vector = self.builder.insert_element(vector, scalar, llvmlite.ir.IntType(32)(index))
        return vector

    def shuffle(self, first: Any, second: Any, indices: list[int]) -> Any:
        """Return a vector of the lanes at `indices` in the concatenation of `first` and `second`."""
        indices_type = llvmlite.ir.VectorType(llvmlite.ir.IntType(32), len(indices))
        return self.builder.shuffle_vector(first, second, indices_type(indices))

    def ne(self, a: Any, b: Any) -> Any:
        """Return a != b. Unlike the other comparisons, it is true if either side is NaN."""
        return self.builder.uitofp(self.builder.fcmp_unordered("!=", a, b), self.vector_type)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        """Return `a` where `condition` is not 0, and `b` elsewhere."""
        return self.builder.select(self.builder.fcmp_unordered("!=", condition, self.constant(0)), a, b)

    def exp(self, x: Any) -> Any:
        """Return eˣ = 2·2ⁿ⁻¹·eʳ, or 0 where it underflows."""
        half_scale, expm1_r = self._exponential_parts(x)
        exp_r = self.add(expm1_r, self.constant(1))
        value = self.mul(self.mul(exp_r, half_scale), self.constant(2))
        underflows = self.apply("lt", x, self.constant(self._format.min_exp_argument))
        return self.where(underflows, self.constant(0), value)

    def expm1(self, x: Any) -> Any:
        """Return eˣ − 1 = 2·(2ⁿ⁻¹·(eʳ − 1) + (2ⁿ⁻¹ − ½)), a form that stays accurate near x = 0."""
        half_scale, expm1_r = self._exponential_parts(x)
        half = self.add(self.mul(half_scale, expm1_r), self.sub(half_scale, self.constant(0.5)))
        return self.mul(half, self.constant(2))

    def tanh(self, x: Any) -> Any:
        """Return tanh x = (e²ˣ − 1) / (e²ˣ + 1), with x capped so that e²ˣ can't overflow."""
        numerator = self.expm1(self._at_most(self.add(x, x), 2 * _TANH_SATURATION))
        return self.div(numerator, self.add(numerator, self.constant(2)))

    def _at_most(self, x: Any, limit: float) -> Any:
        return self.where(self.apply("gt", x, self.constant(limit)), self.constant(limit), x)

    def _at_least(self, x: Any, limit: float) -> Any:
        return self.where(self.apply("lt", x, self.constant(limit)), self.constant(limit), x)

    def _exponential_parts(self, x: Any) -> tuple[Any, Any]:
        """Return 2ⁿ⁻¹ and eʳ − 1, where x = n·ln 2 + r with an integer n and |r| ≤ ln 2 / 2.

        The scale is halved because 2ⁿ itself can overflow where eˣ does not.
        """
        mantissa_bits, bias, terms, min_argument = self._format
        max_argument = (bias + 1.4) * math.log(2)  # eˣ overflows here, but n still rounds to bias + 1
        x = self._at_least(self._at_most(x, max_argument), min_argument)

        # Adding 1.5·2^mantissa_bits rounds to an integer, and leaves the biased exponent of 2ⁿ⁻¹ in the lowest bits.
        shift = self.constant(1.5 * 2**mantissa_bits + bias - 1)
        shifted_n = self.add(self.mul(x, self.constant(1 / math.log(2))), shift)
        n = self.sub(shifted_n, shift)
        r = self.sub(x, self.mul(n, self.constant(_LN2_HIGH)))
        r = self.add(r, self.mul(n, self.constant(_LN2_EXCESS)))

        # The Taylor series of (eʳ − 1) / r, by Horner's rule.
        series = self.constant(1 / math.factorial(terms))
        for power in range(terms - 1, 0, -1):
            series = self.add(self.mul(series, r), self.constant(1 / math.factorial(power)))

        # Shifting those lowest bits into the exponent field gives the float 2ⁿ⁻¹.
        integer_type = llvmlite.ir.VectorType(llvmlite.ir.IntType(self.bits), self.lanes)
        exponent = self.builder.bitcast(shifted_n, integer_type)
        half_scale_bits = self.builder.shl(exponent, integer_type([mantissa_bits] * self.lanes))
        return self.builder.bitcast(half_scale_bits, self.vector_type), self.mul(series, r)

    def _call(self, name: str, *operands: Any) -> Any:
        """Call the external function `name`, and declare it on first use. It returns the type of its first operand."""
        module = self.builder.module
        function = module.globals.get(name)
        if function is None:
            signature = llvmlite.ir.FunctionType(operands[0].type, [operand.type for operand in operands])
            function = llvmlite.ir.Function(module, signature, name)
        return self.builder.call(function, operands)
