"""Kernels for int8 weights in the packed form of `backend.weights.formats.int8`.

A panel holds its weights as [column pair][row in the panel][2], and then a float32 scale for each row.
Inputs are rotated like the weights, and rounded to int16 with a scale for each token.
"""

from typing import Any

import numpy as np
from numba import prange

from backend.engines.cpu.kernels.compiler import entry_point, inlined, kernel
from backend.engines.cpu.kernels.formats.hadamard import transform_block
from backend.engines.cpu.kernels.formats.inputs import Inputs, row_address
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int8s, int16s
from backend.engines.cpu.kernels.records import MatrixRecord
from backend.engines.cpu.kernels.tile import int8_panels
from backend.engines.cpu.kernels.vectors import LARGEST_INT16, SMALLEST_SCALE, f32, largest_magnitude
from backend.weights.panels import BLOCK, LANES, SCALE_BYTES

INPUT_BYTES = 2  # an int16
# `_rotate` leaves out this factor of the Hadamard matrix, and its callers fold it into a scale.
_ROTATION_SCALE = BLOCK**-0.5
# While a token's quantised inputs add up to less in magnitude, no int32 sum overflows, whatever the weights.
_LARGEST_INPUT_TOTAL = 2**31 / 128


@kernel
def _rotate(values: Pointer, columns: int) -> None:
    """In place."""
    for start in range(0, columns, BLOCK):
        transform_block(at(values, start))


@kernel
def _quantize(values: Pointer, columns: int, stored_columns: int, quantized: Pointer) -> Any:
    """Pads and rotates one token's activations in place, rounds them to int16, and gives their scale.

    The scale is NaN if an activation is not finite, since the integers cannot show that.
    """
    for i in range(columns, stored_columns):
        values[i] = 0
    _rotate(values, stored_columns)

    total = f32(0)
    for i in range(stored_columns):
        total += abs(values[i])
    scale_to_fit_each = largest_magnitude(values, stored_columns) / f32(LARGEST_INT16)
    scale_to_fit_sums = total / f32(_LARGEST_INPUT_TOTAL - stored_columns)  # rounding can add to each
    scale = max(scale_to_fit_each, scale_to_fit_sums, f32(SMALLEST_SCALE))

    inverse = f32(1) / scale
    for i in range(stored_columns):
        quantized[i] = np.int32(np.rint(values[i] * inverse))
    return scale * f32(_ROTATION_SCALE) if np.isfinite(total) else f32(np.nan)


@kernel
def _panel_bytes(stored_columns: int) -> int:
    return LANES * (stored_columns + SCALE_BYTES)


@kernel
def _row_scales(panel: Pointer, stored_columns: int) -> Pointer:
    return floats(at(panel, LANES * stored_columns))


@kernel
def _multiply_quantized(
    tokens: int,
    panels: int,
    weights: Pointer,
    inputs: Pointer,
    input_stride: int,
    input_scales: Pointer,
    stored_columns: int,
    out: Pointer,
    out_stride: int,
) -> None:
    """Sums in integers, and then applies the scale of each row and of each token."""
    panel_bytes = _panel_bytes(stored_columns)
    int8_panels(tokens, panels, weights, panel_bytes, inputs, input_stride, stored_columns, out, out_stride)
    for panel in range(panels):
        row_scales = _row_scales(at(weights, panel * panel_bytes), stored_columns)
        for token in range(tokens):
            sums = at(out, token * out_stride + panel * LANES)
            input_scale = input_scales[token]
            for lane in range(LANES):
                sums[lane] *= row_scales[lane] * input_scale


@kernel
def read_row(matrix: MatrixRecord, row: int, out: Pointer) -> Any:
    stored_columns = matrix.stored_columns
    panel = at(int8s(matrix.weights), row // LANES * _panel_bytes(stored_columns))
    lane = row % LANES
    for column in range(stored_columns):
        out[column] = panel[(column // 2 * LANES + lane) * 2 + column % 2]
    _rotate(out, stored_columns)  # the rotation is its own inverse
    return _row_scales(panel, stored_columns)[lane] * f32(_ROTATION_SCALE)


@kernel
def prepare_input(matrix: MatrixRecord, values: Pointer, inputs: Inputs, row: int) -> None:
    quantized = int16s(row_address(inputs, row))
    inputs.scales[row] = _quantize(values, matrix.columns, matrix.stored_columns, quantized)


@inlined
def multiply(
    matrix: MatrixRecord, inputs: Inputs, first_panel: int, panels: int, out: Pointer, out_stride: int
) -> None:
    columns = matrix.stored_columns
    weights = at(int8s(matrix.weights), first_panel * _panel_bytes(columns))
    values = int16s(inputs.values)
    input_stride = inputs.stride // INPUT_BYTES
    scales = inputs.scales
    _multiply_quantized(inputs.rows, panels, weights, values, input_stride, scales, columns, out, out_stride)


@entry_point(parallel=True)
def int8_product(activations: Any, packed: Any) -> Any:
    """One product on its own, for the reference engine: [tokens, columns] to [tokens, rows of `packed`]."""
    tokens, columns = activations.shape
    rows = packed.shape[0]
    stored_columns = packed.shape[1] - SCALE_BYTES

    inputs = np.empty((tokens, stored_columns), np.int16)
    scales = np.empty(tokens, np.float32)
    scratch = np.empty(stored_columns, np.float32)
    for token in range(tokens):
        for i in range(columns):
            scratch[i] = activations[token, i]
        scales[token] = _quantize(at(scratch, 0), columns, stored_columns, at(inputs, token * stored_columns))

    out = np.empty((tokens, rows), np.float32)
    for unsigned_panel in prange(rows // LANES):
        panel = np.intp(unsigned_panel)
        _multiply_quantized(
            tokens,
            np.intp(1),
            at(packed, panel * _panel_bytes(stored_columns)),
            at(inputs, 0),
            stored_columns,
            at(scales, 0),
            stored_columns,
            at(out, panel * LANES),
            rows,
        )
    return out
