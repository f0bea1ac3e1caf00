"""The innermost loop of a matrix product, written in LLVM's vector types.

A tile is a few tokens by a few panels, and a panel is 16 outputs side by side. All of a tile's sums
stay in registers, which Numba does not achieve from plain loops.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backend.engines.kernels.compiler import cpu_features

LANES = 16
_PREFETCH_BYTES = 1024
_I8, _I16, _I32, _I64, _F32 = *(ir.IntType(bits) for bits in (8, 16, 32, 64)), ir.FloatType()


@intrinsic
def at(_typing: Any, array: Any, index: Any) -> Any:
    """A pointer to an element, counted over the flattened array. Unlike a slice, it costs nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(array, types.Array):
            start = context.make_array(array)(context, builder, start).data
        return builder.gep(start, [arguments[1]])

    return types.CPointer(array.dtype)(array, types.intp), generate


@intrinsic
def as_floats(_typing: Any, pointer: Any) -> Any:
    """The same address, read as float32."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], _F32.as_pointer())

    return types.CPointer(types.float32)(pointer), generate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lanes(builder: Any, vector: Any, indices: Any, second: Any = None) -> Any:
    order = ir.Constant(ir.VectorType(_I32, len(indices)), list(indices))
    return builder.shuffle_vector(vector, second or vector, order)


def _load(builder: Any, pointer: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def _spread(builder: Any, scalar: Any) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, _I32(0))
    return _lanes(builder, single, [0] * LANES)


def _pair_sums(builder: Any, left: Any, right: Any) -> Any:
    """left[2i] * right[2i] + left[2i + 1] * right[2i + 1], from int16 to int32."""
    # LLVM fuses these with the addition that follows where the CPU has VNNI.
    if "avx512bw" in cpu_features():
        return _call(builder, "llvm.x86.avx512.pmaddw.d.512", ir.VectorType(_I32, LANES), left, right)
    if "avx2" in cpu_features():
        low, high = (
            _call(
                builder,
                "llvm.x86.avx2.pmadd.wd",
                ir.VectorType(_I32, LANES // 2),
                _lanes(builder, left, half),
                _lanes(builder, right, half),
            )
            for half in (range(LANES), range(LANES, 2 * LANES))
        )
        return _lanes(builder, low, range(LANES), high)
    wide = ir.VectorType(_I32, LANES)
    even, odd = (
        builder.mul(*(builder.sext(_lanes(builder, side, part), wide) for side in (left, right)))
        for part in (range(0, 2 * LANES, 2), range(1, 2 * LANES, 2))
    )
    return builder.add(even, odd)


class _Int8Step:
    """One step takes two columns: 16 pairs of int8 weights, and a pair of int16 inputs."""

    sums = ir.VectorType(_I32, LANES)
    inputs_per_step = 2
    _pairs = ir.VectorType(_I16, 2 * LANES)

    def weights(self, builder: Any, pointer: Any) -> Any:
        return builder.sext(_load(builder, pointer, ir.VectorType(_I8, 2 * LANES)), self._pairs)

    def inputs(self, builder: Any, pointer: Any) -> Any:
        return builder.bitcast(_spread(builder, _load(builder, pointer, _I32)), self._pairs)

    def add_product(self, builder: Any, total: Any, weights: Any, inputs: Any) -> Any:
        return builder.add(total, _pair_sums(builder, weights, inputs))

    def as_floats(self, builder: Any, total: Any) -> Any:
        return builder.sitofp(total, ir.VectorType(_F32, LANES))


def make_tile(tokens: int, panels: int) -> Any:
    """Builds `tile(weights, step_stride, panel_stride, inputs, input_stride, steps, out, out_stride)`.

    It sets out[token, 16 * panel + lane] to the sum over `steps`. Strides count elements.
    """

    @intrinsic
    def tile(
        _typing: Any,
        weights: Any,
        step_stride: Any,
        panel_stride: Any,
        inputs: Any,
        input_stride: Any,
        steps: Any,
        out: Any,
        out_stride: Any,
    ) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            _emit(builder, _Int8Step(), tokens, panels, *arguments)

        size = types.intp
        return types.void(weights, size, size, inputs, size, size, out, size), generate

    return tile


def _emit(builder: Any, step: Any, tokens: int, panels: int, *arguments: Any) -> None:
    weights, step_stride, panel_stride, inputs, input_stride, steps, out, out_stride = arguments

    def rows(pointer: Any, stride: Any, count: int) -> list[Any]:
        return [builder.gep(pointer, [builder.mul(stride, _I64(index))]) for index in range(count)]

    zero = ir.Constant(step.sums, None)
    totals = [[cgutils.alloca_once_value(builder, zero) for _ in range(panels)] for _ in range(tokens)]
    panel_starts, input_starts = rows(weights, panel_stride, panels), rows(inputs, input_stride, tokens)
    with cgutils.for_range(builder, steps) as loop:
        places = [builder.gep(start, [builder.mul(loop.index, step_stride)]) for start in panel_starts]
        for place in places:
            ahead = builder.gep(builder.bitcast(place, _I8.as_pointer()), [_I64(_PREFETCH_BYTES)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, _I32(0), _I32(3), _I32(1))
        loaded = [step.weights(builder, place) for place in places]
        column = builder.mul(loop.index, _I64(step.inputs_per_step))
        for start, row in zip(input_starts, totals, strict=True):
            spread = step.inputs(builder, builder.gep(start, [column]))
            for vector, total in zip(loaded, row, strict=True):
                builder.store(step.add_product(builder, builder.load(total), vector, spread), total)
    for start, row in zip(rows(out, out_stride, tokens), totals, strict=True):
        for place, total in zip(rows(start, _I64(LANES), panels), row, strict=True):
            result = step.as_floats(builder, builder.load(total))
            builder.store(result, builder.bitcast(place, result.type.as_pointer()), align=4)
