"""The rotation of the int8 formats, written in LLVM's vector types so that a block stays in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from backend.engines.cpu.kernels.pointers import F32, call_llvm
from backend.engines.cpu.kernels.tile import Builder, Value, load, pick_lanes
from backend.weights.panels import BLOCK

_BLOCK_OF_FLOATS = ir.VectorType(F32, BLOCK)


def _butterflies(builder: Builder, block: Value, distance: int) -> Value:
    """Each pair (a, b) of numbers that stand `distance` apart becomes (a + b, a - b)."""
    partners = pick_lanes(builder, [lane ^ distance for lane in range(BLOCK)], block)
    signs = ir.Constant(_BLOCK_OF_FLOATS, [-1.0 if lane & distance else 1.0 for lane in range(BLOCK)])
    return call_llvm(builder, f"llvm.fmuladd.v{BLOCK}f32", _BLOCK_OF_FLOATS, block, signs, partners)


def rotated(builder: Builder, block: Value) -> Value:
    """The Walsh-Hadamard transform of one block, scaled so that it keeps its length."""
    distance = 1
    while distance < BLOCK:
        block = _butterflies(builder, block, distance)
        distance *= 2
    return builder.fmul(block, ir.Constant(_BLOCK_OF_FLOATS, [BLOCK**-0.5] * BLOCK))


@intrinsic
def rotate_block(_typing: Any, values: Any, out: Any) -> Any:
    def generate(_context: Any, builder: Builder, _signature: Any, arguments: Any) -> None:
        source, target = arguments
        block = rotated(builder, load(builder, source, _BLOCK_OF_FLOATS))
        builder.store(block, builder.bitcast(target, _BLOCK_OF_FLOATS.as_pointer()), align=4)

    return types.void(values, out), generate
