"""Small operations on floats, in forms that LLVM vectorises.

Every constant goes through `f32`, because Numba takes a bare one for a float64 and widens the whole sum.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.pointers import Pointer, at, bits_of, floats, from_bits
from backend.engines.cpu.kernels.records import NormRecord

f32 = np.float32
i32 = np.int32

LARGEST_INT16 = 32767
SMALLEST_SCALE = 1e-30  # so that a vector of zeros is not divided by zero

# The bits of a float32.
_ALL_BUT_SIGN = 0x7FFFFFFF
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127

_LARGEST_EXPONENT = 87  # e^87 and e^-87 are still normal float32 numbers
_LOG2_OF_E = 1.44269504
_LN_OF_2 = 0.69314718


@kernel
def exp(x: Any) -> Any:
    """Within 2e-5 of the true value, and held between e^-87 and e^87. libm's would not vectorise."""
    # Written as comparisons, which let a NaN through.
    x = f32(-_LARGEST_EXPONENT) if x < f32(-_LARGEST_EXPONENT) else x
    x = f32(_LARGEST_EXPONENT) if x > f32(_LARGEST_EXPONENT) else x

    # e^x = 2^whole * e^rest. The first is put together from bits, and the second is a short Taylor series.
    power_of_two = x * f32(_LOG2_OF_E)
    whole = np.rint(power_of_two)
    rest = (power_of_two - whole) * f32(_LN_OF_2)
    higher_terms = f32(1 / 6) + rest * (f32(1 / 24) + rest * f32(1 / 120))
    series = f32(1) + rest * (f32(1) + rest * (f32(0.5) + rest * higher_terms))
    return series * from_bits((i32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS)


@kernel
def tanh(x: Any) -> Any:
    return f32(1) - f32(2) / (exp(x + x) + f32(1))


@kernel
def _flip_if_negative(bits: Any) -> Any:
    """Turns a float's bits into an integer that sorts as the float does, and back."""
    return i32(bits ^ ((bits >> 31) & _ALL_BUT_SIGN))


@kernel
def largest(values: Pointer, count: int) -> Any:
    """Compares integers, because LLVM does not vectorise a maximum of floats that may be NaN."""
    best = i32(-_ALL_BUT_SIGN)
    for i in range(count):
        best = max(best, _flip_if_negative(bits_of(values[i])))
    return from_bits(_flip_if_negative(best))


@kernel
def largest_magnitude(values: Pointer, count: int) -> Any:
    """NaN if any value is."""
    best = i32(0)
    for i in range(count):
        best = max(best, i32(bits_of(values[i]) & _ALL_BUT_SIGN))
    return from_bits(best)


@kernel
def add_to_rows(values: Pointer, count: int, first_row: Pointer, rows: int, stride: int) -> None:
    for index in range(rows):
        row = at(first_row, index * stride)
        for i in range(count):
            row[i] += values[i]


@kernel
def rms_norm(values: Pointer, count: int, norm: NormRecord) -> None:
    """In place."""
    weights = floats(norm.weights)
    squares = f32(0)
    for i in range(count):
        squares += values[i] * values[i]
    factor = f32(1) / np.sqrt(squares / f32(count) + norm.epsilon)
    for i in range(count):
        values[i] *= factor * weights[i]
