"""The rotation of the int8 format, written in LLVM's vector types so that a block stays in registers."""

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


@intrinsic
def transform_block(_typing: Any, values: Any) -> Any:
    """The Walsh-Hadamard transform of one block, in place, and without its factor of `BLOCK` ** -0.5."""

    def generate(_context: Any, builder: Builder, _signature: Any, arguments: Any) -> None:
        (pointer,) = arguments
        block = load(builder, pointer, _BLOCK_OF_FLOATS)
        distance = 1
        while distance < BLOCK:
            block = _butterflies(builder, block, distance)
            distance *= 2
        builder.store(block, builder.bitcast(pointer, _BLOCK_OF_FLOATS.as_pointer()), align=4)

    return types.void(values), generate
