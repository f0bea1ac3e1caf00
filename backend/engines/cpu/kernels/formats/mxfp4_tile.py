"""The innermost loops of the MXFP4 product, in LLVM's vector types (see `kernels.tile`).

Codes are looked up as int16 numbers and multiplied in integers, as int8 weights are. After each block, the
integer sums are scaled and added to sums of floats. A tile is one panel wide and as tall as the registers
allow, so that each lookup serves many rows.

A row's group of 8 codes is two 16-bit words. The same four bits of both are looked up together, so the
columns come in the pairs (0, 4), (1, 5), (2, 6) and (3, 7). The inputs must stand in that order too.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backend.engines.cpu.kernels.compiler import cpu_features
from backend.engines.cpu.kernels.pointers import I8, I16, I32, I64, call_llvm
from backend.engines.cpu.kernels.tile import (
    FLOATS,
    INT16_PAIRS,
    INTEGERS,
    Builder,
    Value,
    broadcast,
    load,
    pair_sums,
    pick_lanes,
    prefetch_ahead,
    spaced,
)
from backend.weights.panels import (
    LANES,
    MXFP4_BLOCK,
    MXFP4_BLOCK_BYTES,
    MXFP4_GROUP,
    MXFP4_MAGNITUDES,
    MXFP4_SCALE_SHIFT,
)

CODE_BITS = 4
CODES_IN_A_WORD = 4
GROUP_BYTES = LANES * MXFP4_GROUP // 2
CODE_BYTES = LANES * MXFP4_BLOCK_BYTES  # of a block in a panel; its scales follow
BLOCK_BYTES = CODE_BYTES + LANES

# A looked-up weight is its value times this: twice the value, which is whole, in the high byte of an int16.
WEIGHT_UNIT = 2 * 256
_DOUBLED_VALUES = [int(2 * sign * magnitude) for sign in (1, -1) for magnitude in MXFP4_MAGNITUDES]

TALLEST_TILE = 8 if "avx512bw" in cpu_features() else 4  # the others are its half, its quarter, ...
_FEWEST_SUMS = 4  # a product takes about as many cycles, and the next one into the same sum must wait for it


def _each(kind: Any, number: int) -> Value:
    return ir.Constant(kind, [number] * kind.count)


def _look_up_with_avx512(builder: Builder, codes: Value) -> Value:
    """The instruction reads five bits, so the table stands twice."""
    table = ir.Constant(INT16_PAIRS, [value << 8 for value in _DOUBLED_VALUES] * 2)
    return call_llvm(builder, "llvm.x86.avx512.permvar.hi.512", INT16_PAIRS, table, codes)


def _look_up_with_avx2(builder: Builder, codes: Value) -> Value:
    """The instruction looks up bytes. With the code in a word's high byte, the low one finds the value 0."""
    half_as_bytes = ir.VectorType(I8, 2 * LANES)
    table = ir.Constant(half_as_bytes, _DOUBLED_VALUES * 2)
    indices = builder.shl(builder.and_(codes, _each(INT16_PAIRS, 0b1111)), _each(INT16_PAIRS, 8))
    halves = []
    for lanes in (range(LANES), range(LANES, 2 * LANES)):
        half = builder.bitcast(pick_lanes(builder, lanes, indices), half_as_bytes)
        found = call_llvm(builder, "llvm.x86.avx2.pshuf.b", half_as_bytes, table, half)
        halves.append(builder.bitcast(found, ir.VectorType(I16, LANES)))
    return pick_lanes(builder, range(2 * LANES), *halves)


def _compute_values(builder: Builder, codes: Value) -> Value:
    """The doubled magnitudes are 0, 1, 2, 3, 4, 6, 8 and 12: the largest of three straight lines."""
    index = builder.and_(codes, _each(INT16_PAIRS, 0b0111))
    magnitude = index
    for slope, offset in ((2, -4), (4, -16)):
        line = builder.add(builder.mul(index, _each(INT16_PAIRS, slope)), _each(INT16_PAIRS, offset))
        magnitude = builder.select(builder.icmp_signed(">", line, magnitude), line, magnitude)

    sign = builder.and_(codes, _each(INT16_PAIRS, 0b1000))
    is_negative = builder.icmp_signed("!=", sign, _each(INT16_PAIRS, 0))
    doubled = builder.select(is_negative, builder.sub(_each(INT16_PAIRS, 0), magnitude), magnitude)
    return builder.shl(doubled, _each(INT16_PAIRS, 8))


def _weights_of_pair(builder: Builder, words: Value, pair: int) -> Value:
    """Two of a group's columns for each of the panel's rows."""
    codes = builder.lshr(words, _each(INT16_PAIRS, pair * CODE_BITS))  # in the lowest bits of each word
    if "avx512bw" in cpu_features():
        return _look_up_with_avx512(builder, codes)
    if "avx2" in cpu_features():
        return _look_up_with_avx2(builder, codes)
    return _compute_values(builder, codes)


def _block_sums(builder: Builder, block: Value, inputs: Sequence[Value]) -> list[Value]:
    """For each row of inputs, its integer products with one block of the panel."""
    sums_in_a_row = max(1, _FEWEST_SUMS // len(inputs))
    zero = ir.Constant(INTEGERS, None)
    sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(sums_in_a_row)] for _ in inputs]

    with cgutils.for_range(builder, I64(MXFP4_BLOCK // MXFP4_GROUP)) as loop:
        group = builder.gep(block, [builder.mul(loop.index, I64(GROUP_BYTES))])
        prefetch_ahead(builder, group)
        words = load(builder, group, INT16_PAIRS)
        first_column = builder.mul(loop.index, I64(MXFP4_GROUP))
        for pair in range(CODES_IN_A_WORD):
            weights = _weights_of_pair(builder, words, pair)
            column = builder.add(first_column, I64(2 * pair))
            for row, row_sums in zip(inputs, sums, strict=True):
                two_inputs = broadcast(builder, load(builder, builder.gep(row, [column]), I32))
                products = pair_sums(builder, weights, builder.bitcast(two_inputs, INT16_PAIRS))
                total = row_sums[pair % sums_in_a_row]
                builder.store(builder.add(builder.load(total), products), total)
    return [reduce(builder.add, map(builder.load, row_sums)) for row_sums in sums]


def _block_scales(builder: Builder, block: Value) -> Value:
    """A scale's byte is the exponent of a float32."""
    pointer = builder.gep(block, [I64(CODE_BYTES)])
    prefetch_ahead(builder, pointer)
    exponents = builder.zext(load(builder, pointer, ir.VectorType(I8, LANES)), INTEGERS)
    return builder.bitcast(builder.shl(exponents, _each(INTEGERS, MXFP4_SCALE_SHIFT)), FLOATS)


def _emit_tile(
    builder: Builder, panel: Value, blocks: Value, inputs: Sequence[Value], outs: Sequence[Value]
) -> None:
    totals = [cgutils.alloca_once_value(builder, ir.Constant(FLOATS, None)) for _ in inputs]
    with cgutils.for_range(builder, blocks) as loop:
        block = builder.gep(panel, [builder.mul(loop.index, I64(BLOCK_BYTES))])
        first_column = builder.mul(loop.index, I64(MXFP4_BLOCK))
        sums = _block_sums(builder, block, [builder.gep(row, [first_column]) for row in inputs])
        scales = _block_scales(builder, block)
        for block_sum, total in zip(sums, totals, strict=True):
            operands = (builder.sitofp(block_sum, FLOATS), scales, builder.load(total))
            builder.store(call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, *operands), total)

    for total, out in zip(totals, outs, strict=True):
        builder.store(builder.load(total), builder.bitcast(out, FLOATS.as_pointer()), align=4)


@intrinsic
def multiply_tile(_typing: Any, *given: Any) -> Any:
    """Takes the height, a panel, its number of blocks, int16 inputs and their stride, `out` and its stride.

    The results are `WEIGHT_UNIT` times too large.
    """

    def generate(_context: Any, builder: Builder, _signature: Any, arguments: Any) -> None:
        rows, panel, blocks, inputs, input_stride, out, out_stride = cgutils.unpack_tuple(
            builder, arguments[0]
        )
        for height in (1 << power for power in range(TALLEST_TILE.bit_length())):
            with builder.if_then(builder.icmp_signed("==", rows, I64(height))):
                input_rows = spaced(builder, inputs, input_stride, height)
                _emit_tile(builder, panel, blocks, input_rows, spaced(builder, out, out_stride, height))

    return types.void(types.StarArgTuple.from_types(given)), generate
