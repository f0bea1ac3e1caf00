"""Matrix products, with their innermost loops written in LLVM's vector types.

The weights come in panels of 16 outputs side by side. A tile is a few input rows by a few panels,
and all its sums stay in registers, which Numba does not achieve from plain loops.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backend.engines.cpu.kernels.compiler import cpu_features, kernel
from backend.engines.cpu.kernels.pointers import F32, I8, I16, I32, I64, at, call_llvm
from backend.weights.panels import LANES

TILE_ROWS = 6
# How many 16-lane sums fit the registers beside the weights: AVX-512 has 32 that hold one each.
_SUMS = 24 if "avx512bw" in cpu_features() else 6
WIDEST_TILE = 4
_PREFETCH_BYTES = 1024
_FLOATS = ir.VectorType(F32, LANES)
_INTEGERS = ir.VectorType(I32, LANES)


def _lanes(builder: Any, vector: Any, indices: Any, second: Any = None) -> Any:
    order = ir.Constant(ir.VectorType(I32, len(indices)), list(indices))
    return builder.shuffle_vector(vector, second or vector, order)


def _load(builder: Any, pointer: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def _spread(builder: Any, scalar: Any) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, I32(0))
    return _lanes(builder, single, [0] * LANES)


def _pair_sums(builder: Any, left: Any, right: Any) -> Any:
    """left[2i] * right[2i] + left[2i + 1] * right[2i + 1], from int16 to int32."""
    # LLVM fuses these with the addition that follows where the CPU has VNNI.
    if "avx512bw" in cpu_features():
        return call_llvm(builder, "llvm.x86.avx512.pmaddw.d.512", _INTEGERS, left, right)
    if "avx2" in cpu_features():
        low, high = (
            call_llvm(
                builder,
                "llvm.x86.avx2.pmadd.wd",
                ir.VectorType(I32, LANES // 2),
                _lanes(builder, left, half),
                _lanes(builder, right, half),
            )
            for half in (range(LANES), range(LANES, 2 * LANES))
        )
        return _lanes(builder, low, range(LANES), high)
    even, odd = (
        builder.mul(*(builder.sext(_lanes(builder, side, part), _INTEGERS) for side in (left, right)))
        for part in (range(0, 2 * LANES, 2), range(1, 2 * LANES, 2))
    )
    return builder.add(even, odd)


class Int8Step:
    """One step takes two columns: 16 pairs of int8 weights, and a pair of int16 inputs."""

    sums = _INTEGERS
    columns = 2
    _pairs = ir.VectorType(I16, 2 * LANES)

    def weights(self, builder: Any, pointer: Any) -> Any:
        return builder.sext(_load(builder, pointer, ir.VectorType(I8, 2 * LANES)), self._pairs)

    def inputs(self, builder: Any, pointer: Any) -> Any:
        return builder.bitcast(_spread(builder, _load(builder, pointer, I32)), self._pairs)

    def add_product(self, builder: Any, total: Any, weights: Any, inputs: Any) -> Any:
        return builder.add(total, _pair_sums(builder, weights, inputs))

    def as_floats(self, builder: Any, total: Any) -> Any:
        return builder.sitofp(total, _FLOATS)


class _Int16Step:
    """One step takes one column: 16 int16 weights, and a float input."""

    sums = _FLOATS
    columns = 1

    def weights(self, builder: Any, pointer: Any) -> Any:
        return builder.sitofp(_load(builder, pointer, ir.VectorType(I16, LANES)), _FLOATS)

    def inputs(self, builder: Any, pointer: Any) -> Any:
        return _spread(builder, builder.load(pointer))

    def add_product(self, builder: Any, total: Any, weights: Any, inputs: Any) -> Any:
        return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, weights, inputs, total)

    def as_floats(self, builder: Any, total: Any) -> Any:
        return total


class _Bfloat16Step(_Int16Step):
    """bfloat16 is the upper half of a float32, so any CPU can widen it with a shift."""

    def weights(self, builder: Any, pointer: Any) -> Any:
        widened = builder.zext(_load(builder, pointer, ir.VectorType(I16, LANES)), _INTEGERS)
        return builder.bitcast(builder.shl(widened, ir.Constant(_INTEGERS, [16] * LANES)), _FLOATS)


def emit_tile(builder: Any, step: Any, rows: int, panels: int, *arguments: Any) -> None:
    weights, panel_stride, inputs, input_stride, columns, out, out_stride = arguments

    def spaced(pointer: Any, stride: Any, count: int) -> list[Any]:
        return [builder.gep(pointer, [builder.mul(stride, I64(index))]) for index in range(count)]

    zero = ir.Constant(step.sums, None)
    totals = [[cgutils.alloca_once_value(builder, zero) for _ in range(panels)] for _ in range(rows)]
    panel_starts = spaced(weights, panel_stride, panels)
    input_starts = spaced(inputs, input_stride, rows)
    with cgutils.for_range_slice(builder, I64(0), columns, I64(step.columns)) as (column, _):
        places = [builder.gep(start, [builder.mul(column, I64(LANES))]) for start in panel_starts]
        for place in places:
            ahead = builder.gep(builder.bitcast(place, I8.as_pointer()), [I64(_PREFETCH_BYTES)])
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, I32(0), I32(3), I32(1))
        loaded = [step.weights(builder, place) for place in places]
        for start, row in zip(input_starts, totals, strict=True):
            spread = step.inputs(builder, builder.gep(start, [column]))
            for vector, total in zip(loaded, row, strict=True):
                builder.store(step.add_product(builder, builder.load(total), vector, spread), total)
    for start, row in zip(spaced(out, out_stride, rows), totals, strict=True):
        for place, total in zip(spaced(start, I64(LANES), panels), row, strict=True):
            result = step.as_floats(builder, builder.load(total))
            builder.store(result, builder.bitcast(place, _FLOATS.as_pointer()), align=4)


def _emit_strip(builder: Any, step: Any, rows: Any, panels: Any, *arguments: Any) -> None:
    """Up to TILE_ROWS rows by any number of panels: the widest tiles that fit, then single panels."""
    weights, panel_stride, inputs, input_stride, columns, out, out_stride = arguments
    for count in range(1, TILE_ROWS + 1):
        with builder.if_then(builder.icmp_signed("==", rows, I64(count))):
            start = I64(0)
            for width in sorted(
                {1, next(w for w in (WIDEST_TILE, 2, 1) if w * count <= _SUMS)}, reverse=True
            ):
                stop = builder.sub(panels, builder.srem(panels, I64(width)))
                with cgutils.for_range_slice(builder, start, stop, I64(width)) as (panel, _):
                    source = builder.gep(weights, [builder.mul(panel, panel_stride)])
                    target = builder.gep(out, [builder.mul(panel, I64(LANES))])
                    places = source, panel_stride, inputs, input_stride, columns, target, out_stride
                    emit_tile(builder, step, count, width, *places)
                start = stop


def _strip_of(step: Any) -> Any:
    @intrinsic
    def strip(_typing: Any, *given: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            _emit_strip(builder, step, *cgutils.unpack_tuple(builder, arguments[0]))

        return types.void(types.StarArgTuple.from_types(given)), generate

    return strip


def _product_of(step: Any) -> Any:
    strip = _strip_of(step)

    def product(
        rows: int,
        panels: int,
        weights: Any,
        panel_stride: int,
        inputs: Any,
        input_stride: int,
        columns: int,
        out: Any,
        out_stride: int,
    ) -> None:
        """out[row, 16 * panel + lane] = the sum of weight times input. Strides count elements."""
        for row in range(0, rows, TILE_ROWS):
            source = at(inputs, row * input_stride)
            target = at(out, row * out_stride)
            strip(
                min(rows - row, TILE_ROWS),
                panels,
                weights,
                panel_stride,
                source,
                input_stride,
                columns,
                target,
                out_stride,
            )

    # Numba names compiled code after the function, and two of one name can be mixed up when linked.
    product.__qualname__ = f"product{type(step).__name__}"
    return kernel(product)


int8_panels, int16_panels, bfloat16_panels = map(_product_of, (Int8Step(), _Int16Step(), _Bfloat16Step()))
