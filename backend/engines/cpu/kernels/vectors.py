"""Small operations on a run of floats, in forms that LLVM vectorises."""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.pointers import bits_of, from_bits

f32 = np.float32
i32 = np.int32
_ALL_BUT_SIGN = 0x7FFFFFFF


@kernel
def exp(x: Any) -> Any:
    """Within 2e-5 of the true value, and held between e^-87 and e^87. libm's would not vectorise."""
    x = f32(-87) if x < f32(-87) else x
    power = (f32(87) if x > f32(87) else x) * f32(1.44269504)
    whole = np.rint(power)
    part = (power - whole) * f32(0.69314718)
    series = f32(1 / 6) + part * (f32(1 / 24) + part * f32(1 / 120))
    return (f32(1) + part * (f32(1) + part * (f32(0.5) + part * series))) * from_bits(
        (i32(whole) + 127) << 23
    )


@kernel
def tanh(x: Any) -> Any:
    return f32(1) - f32(2) / (exp(x + x) + f32(1))


@kernel
def largest(values: Any, count: int) -> Any:
    """Compares bits as integers, flipped for negative numbers, since a float maximum stays scalar."""
    best = i32(-_ALL_BUT_SIGN)
    for i in range(count):
        bits = bits_of(values[i])
        best = max(best, i32(bits ^ ((bits >> 31) & _ALL_BUT_SIGN)))
    return from_bits(best ^ ((best >> 31) & _ALL_BUT_SIGN))


@kernel
def largest_magnitude(values: Any, count: int) -> Any:
    """NaN if any value is."""
    best = i32(0)
    for i in range(count):
        best = max(best, i32(bits_of(values[i]) & _ALL_BUT_SIGN))
    return from_bits(best)


@kernel
def rms_norm(values: Any, weights: Any, count: int, epsilon: Any) -> None:
    squares = f32(0)
    for i in range(count):
        squares += values[i] * values[i]
    factor = f32(1) / np.sqrt(squares / f32(count) + epsilon)
    for i in range(count):
        values[i] *= factor * weights[i]
