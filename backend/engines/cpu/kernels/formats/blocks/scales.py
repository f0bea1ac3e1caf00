"""Reads the scales or the offsets of a panel's block as 16 floats."""

from llvmlite import ir

from backend.engines.cpu.kernels.formats.blocks.instructions import each
from backend.engines.cpu.kernels.formats.blocks.layouts import Target
from backend.engines.cpu.kernels.pointers import I8, I16
from backend.engines.cpu.kernels.tile import FLOATS, INTEGERS, Builder, Value, load
from backend.weights.formats.blocks.panels import ScaleType
from backend.weights.panels import LANES

_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_HALF_MANTISSA_BITS = 10
_HALF_EXPONENT_BIAS = 15


def load_scales(target: Target, pointer: Value) -> Value:
    builder = target.builder
    if target.layout.scale_type is ScaleType.EXPONENT:
        exponents = builder.zext(load(builder, pointer, ir.VectorType(I8, LANES)), INTEGERS)
        return builder.fmul(_powers_of_two(builder, exponents), each(FLOATS, 0.5))

    bits = load(builder, pointer, ir.VectorType(I16, LANES))
    if target.layout.scale_type is ScaleType.BFLOAT16:
        return builder.bitcast(builder.shl(builder.zext(bits, INTEGERS), each(INTEGERS, 16)), FLOATS)
    if target.processor.converts_float16:
        return builder.fpext(builder.bitcast(bits, ir.VectorType(ir.HalfType(), LANES)), FLOATS)
    return _from_float16(builder, builder.sext(bits, INTEGERS))


def _powers_of_two(builder: Builder, biased_exponents: Value) -> Value:
    return builder.bitcast(builder.shl(biased_exponents, each(INTEGERS, _MANTISSA_BITS)), FLOATS)


def _from_float16(builder: Builder, bits: Value) -> Value:
    """For finite numbers. Left to itself, LLVM would call a library that may be missing."""
    zero = each(INTEGERS, 0)
    mantissa_bits = each(INTEGERS, _HALF_MANTISSA_BITS)
    magnitude = builder.and_(bits, each(INTEGERS, 0x7FFF))

    # The two lowest exponents have the same step. Each above them doubles it, and keeps a leading one.
    exponent = builder.lshr(magnitude, mantissa_bits)
    is_normal = builder.icmp_signed(">", exponent, zero)
    doublings = builder.sub(exponent, builder.zext(is_normal, INTEGERS))
    steps = builder.sub(magnitude, builder.shl(doublings, mantissa_bits))

    smallest_step = _EXPONENT_BIAS + 1 - _HALF_EXPONENT_BIAS - _HALF_MANTISSA_BITS
    step = _powers_of_two(builder, builder.add(doublings, each(INTEGERS, smallest_step)))
    signed_steps = builder.select(builder.icmp_signed("<", bits, zero), builder.neg(steps), steps)
    return builder.fmul(builder.sitofp(signed_steps, FLOATS), step)
