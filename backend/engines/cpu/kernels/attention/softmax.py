"""The softmax of one row over one page, and how the results of pages are joined.

Scores are in base 2, so a weight is 2^(score - peak). The *peak* is the largest score, rounded up to a whole
number. What some pages give for a row is its *partial sum*, in floats:

    the weighted values    [head size, in whole panels]
    the total weight       [16], which are still to be added up
    the peak               and padding to a whole panel

All this is written in LLVM's vector types, which fixes the order of every sum.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backend.engines.cpu.kernels.compiler import shared
from backend.engines.cpu.kernels.pages import PAGE
from backend.engines.cpu.kernels.pointers import I16, I32, I64, call_llvm
from backend.engines.cpu.kernels.tile import (
    FLOATS,
    INT16_PAIRS,
    INTEGERS,
    Builder,
    Value,
    broadcast,
    load,
    pick_lanes,
)
from backend.weights.panels import LANES, whole_panels

LOG2_OF_E = 1.44269504
NO_PEAK = -1e30  # of a row that sees nothing
_VECTORS = PAGE // LANES  # in a row of scores
# Smaller weights are dropped, and smaller factors raised, which keeps sums out of the slow denormal range.
_LOWEST_RELATIVE_SCORE = -30
_LOWEST_RELATIVE_PEAK = -60
# A float this large has no fraction. So adding it rounds a small number, and leaves it in the lowest bits.
_ROUNDER = 1.5 * 2**23
_EXPONENT_BIAS = 127
_MANTISSA_BITS = 23
# Of a polynomial that is within 3e-6 of 2^x from -0.5 to 0.5, the highest power first.
_COEFFICIENTS = (0.00958285, 0.05590643, 0.24024099, 0.69312420, 1.0)
# Numba lets LLVM reorder every instruction that has no flag of its own. This one only ignores a zero's sign.
_AS_WRITTEN = ("nsz",)


@shared
def total_start(head_size: int) -> int:
    return whole_panels(head_size)


@shared
def peak_start(head_size: int) -> int:
    return whole_panels(head_size) + LANES


@shared
def partial_sum_size(head_size: int) -> int:
    return whole_panels(head_size) + 2 * LANES


def _constant(number: float) -> Value:
    return ir.Constant(FLOATS, [float(number)] * LANES)


def _load(builder: Builder, floats: Value, index: int) -> Value:
    return load(builder, builder.gep(floats, [I64(index * LANES)]), FLOATS)


def _store(builder: Builder, vector: Value, pointer: Value, index: int) -> None:
    vectors = builder.bitcast(pointer, vector.type.as_pointer())
    builder.store(vector, builder.gep(vectors, [I64(index)]), align=1)


def _add(builder: Builder, left: Value, right: Value) -> Value:
    return builder.fadd(left, right, flags=_AS_WRITTEN)


def _subtract(builder: Builder, left: Value, right: Value) -> Value:
    return builder.fsub(left, right, flags=_AS_WRITTEN)


def _multiply(builder: Builder, left: Value, right: Value) -> Value:
    return builder.fmul(left, right, flags=_AS_WRITTEN)


def _multiply_add(builder: Builder, left: Value, right: Value, addend: Value) -> Value:
    return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, left, right, addend)


def _larger(builder: Builder, left: Value, right: Value) -> Value:
    """`right` if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _across_lanes(builder: Builder, combine: Callable[[Value, Value], Value], vector: Value) -> Value:
    """Combines the two halves, until one number is left."""
    while (half := vector.type.count // 2) > 0:
        low = pick_lanes(builder, range(half), vector)
        high = pick_lanes(builder, range(half, 2 * half), vector)
        vector = combine(low, high)
    return builder.extract_element(vector, I32(0))


def _rounded_power(builder: Builder, exponent: Value) -> tuple[Value, Value]:
    """The nearest whole number, and 2 to the power of that."""
    rounder = _constant(_ROUNDER + _EXPONENT_BIAS)
    biased = _add(builder, exponent, rounder)
    bits = builder.shl(builder.bitcast(biased, INTEGERS), ir.Constant(INTEGERS, [_MANTISSA_BITS] * LANES))
    return _subtract(builder, biased, rounder), builder.bitcast(bits, FLOATS)


def _power_of_two(builder: Builder, exponent: Value) -> Value:
    whole, power = _rounded_power(builder, exponent)
    fraction = _subtract(builder, exponent, whole)
    highest, *others = map(_constant, _COEFFICIENTS)
    polynomial = reduce(
        lambda so_far, next_: _multiply_add(builder, so_far, fraction, next_), others, highest
    )
    return _multiply(builder, polynomial, power)


def _row_kernel(result: Any) -> Callable[[Callable[..., Value]], Any]:
    """Makes an intrinsic of a function that takes a builder and the call's arguments."""

    def make(emit: Callable[..., Value]) -> Any:
        def describe(_typing: Any, *given: Any) -> Any:
            def generate(_context: Any, builder: Builder, _signature: Any, arguments: Any) -> Value:
                return emit(builder, *cgutils.unpack_tuple(builder, arguments[0]))

            return result(types.StarArgTuple.from_types(given)), generate

        return intrinsic(describe)

    return make


@_row_kernel(types.void)
def scale_scores(builder: Builder, scores: Value, key_scales: Value) -> None:
    for index in range(_VECTORS):
        scaled = _multiply(builder, _load(builder, scores, index), _load(builder, key_scales, index))
        _store(builder, scaled, scores, index)


@_row_kernel(types.void)
def mask_scores(builder: Builder, scores: Value, start: Value, stop: Value) -> None:
    """Those outside the range become minus infinity. The range may reach beyond the page, or miss it."""
    starts = broadcast(builder, builder.trunc(start, I32))
    stops = broadcast(builder, builder.trunc(stop, I32))
    for index in range(_VECTORS):
        slots = ir.Constant(INTEGERS, list(range(index * LANES, (index + 1) * LANES)))
        is_seen = builder.and_(
            builder.icmp_signed(">=", slots, starts), builder.icmp_signed("<", slots, stops)
        )
        masked = builder.select(is_seen, _load(builder, scores, index), _constant(float("-inf")))
        _store(builder, masked, scores, index)


@_row_kernel(types.float32)
def largest_score(builder: Builder, scores: Value) -> Value:
    """Passes over NaN."""
    largest = _constant(NO_PEAK)
    for index in range(_VECTORS):
        largest = _larger(builder, _load(builder, scores, index), largest)
    return _across_lanes(builder, partial(_larger, builder), largest)


@_row_kernel(types.float32)
def scores_to_weights(
    builder: Builder, scores: Value, peak: Value, value_scales: Value, total: Value
) -> Value:
    """In place, and each times the scale of its value. It gives the sum of the squares of those products.

    The plain weights are summed into `total`. A score of NaN shows there.
    """
    peaks = broadcast(builder, peak)
    zero = _constant(0)
    totals = zero
    squares = zero
    for index in range(_VECTORS):
        relative = _subtract(builder, _load(builder, scores, index), peaks)
        counts = builder.fcmp_unordered(">=", relative, _constant(_LOWEST_RELATIVE_SCORE))
        weights = builder.select(counts, _power_of_two(builder, relative), zero)
        # A masked slot may hold any scale, even NaN, from a token that was taken back.
        scaled = builder.select(
            counts, _multiply(builder, weights, _load(builder, value_scales, index)), zero
        )
        totals = _add(builder, totals, weights)
        squares = _multiply_add(builder, scaled, scaled, squares)
        _store(builder, scaled, scores, index)
    _store(builder, totals, total, 0)
    return _across_lanes(builder, partial(_add, builder), squares)


@_row_kernel(types.void)
def round_weights(builder: Builder, weights: Value, factor: Value) -> None:
    """Multiplies them by the factor, and leaves them as int16 in the first half of their place."""
    factors = broadcast(builder, factor)

    def rounded(index: int) -> Value:
        shifted = _multiply_add(builder, _load(builder, weights, index), factors, _constant(_ROUNDER))
        return builder.bitcast(shifted, ir.VectorType(I16, 2 * LANES))

    for index in range(_VECTORS // 2):
        low_halves = pick_lanes(builder, range(0, 4 * LANES, 2), rounded(2 * index), rounded(2 * index + 1))
        _store(builder, builder.bitcast(low_halves, INT16_PAIRS), weights, index)


@_row_kernel(types.float32)
def total_weight(builder: Builder, total: Value) -> Value:
    return _across_lanes(builder, partial(_add, builder), _load(builder, total, 0))


@_row_kernel(types.void)
def join(builder: Builder, target: Value, addition: Value, peak_at: Value) -> None:
    """Adds one partial sum to another. One that has no peak changes no bit."""
    target_peak = builder.load(builder.gep(target, [peak_at]))
    addition_peak = builder.load(builder.gep(addition, [peak_at]))
    peak = _larger(builder, target_peak, addition_peak)
    builder.store(peak, builder.gep(target, [peak_at]))

    def factor(own_peak: Value) -> Value:
        relative = broadcast(builder, _subtract(builder, own_peak, peak))
        return _rounded_power(builder, _larger(builder, relative, _constant(_LOWEST_RELATIVE_PEAK)))[1]

    target_factor = factor(target_peak)
    addition_factor = factor(addition_peak)
    with cgutils.for_range_slice(builder, I64(0), peak_at, I64(LANES)) as (start, _):
        place = builder.gep(target, [start])
        added = _multiply(builder, _load(builder, builder.gep(addition, [start]), 0), addition_factor)
        _store(builder, _multiply_add(builder, _load(builder, place, 0), target_factor, added), place, 0)
