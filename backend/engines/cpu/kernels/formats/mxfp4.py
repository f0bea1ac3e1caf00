"""Kernels for MXFP4 weights, in the panels of `backend.weights.formats.mxfp4`.

Inputs are rounded to int16, with a scale for each row. They cannot be rotated, as the weights are not.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.formats.inputs import Inputs, row_address
from backend.engines.cpu.kernels.formats.mxfp4_tile import (
    BLOCK_BYTES,
    CODE_BITS,
    CODE_BYTES,
    CODES_IN_A_WORD,
    GROUP_BYTES,
    TALLEST_TILE,
    WEIGHT_UNIT,
    multiply_tile,
)
from backend.engines.cpu.kernels.pointers import Pointer, at, from_bits, int8s, int16s
from backend.engines.cpu.kernels.records import MatrixRecord
from backend.engines.cpu.kernels.vectors import SMALLEST_SCALE, f32, i32, largest_magnitude
from backend.weights.panels import LANES, MXFP4_BLOCK, MXFP4_GROUP, MXFP4_MAGNITUDES, MXFP4_SCALE_SHIFT

INPUT_BYTES = 2
# Up to this, the int32 sum of a block cannot overflow, whatever the weights.
_LARGEST_INPUT = int(2**31 / (MXFP4_BLOCK * max(MXFP4_MAGNITUDES) * WEIGHT_UNIT))


@kernel
def _panel(matrix: MatrixRecord, index: int) -> Pointer:
    blocks = matrix.stored_columns // MXFP4_BLOCK
    return at(int8s(matrix.weights), index * blocks * BLOCK_BYTES)


@kernel
def read_row(matrix: MatrixRecord, row: int, out: Pointer) -> Any:
    panel = _panel(matrix, row // LANES)
    lane = row % LANES
    for column in range(matrix.columns):
        block = at(panel, column // MXFP4_BLOCK * BLOCK_BYTES)
        words = int16s(at(block, column % MXFP4_BLOCK // MXFP4_GROUP * GROUP_BYTES))
        word = words[2 * lane + column % MXFP4_GROUP // CODES_IN_A_WORD]
        code = word >> (column % CODES_IN_A_WORD * CODE_BITS)
        scale = from_bits(i32((block[CODE_BYTES + lane] & 0xFF) << MXFP4_SCALE_SHIFT))
        magnitude = f32(MXFP4_MAGNITUDES[code & 0b0111]) * scale
        out[column] = -magnitude if code & 0b1000 else magnitude
    return f32(1)


@kernel
def prepare_input(matrix: MatrixRecord, values: Pointer, inputs: Inputs, row: int) -> None:
    """The scale is NaN if an activation is not finite, since the integers cannot show that."""
    largest = largest_magnitude(values, matrix.columns)
    scale = max(largest / f32(_LARGEST_INPUT), f32(SMALLEST_SCALE))
    inputs.scales[row] = scale / f32(WEIGHT_UNIT) if np.isfinite(largest) else f32(np.nan)

    for column in range(matrix.columns, matrix.stored_columns):
        values[column] = 0
    quantized = int16s(row_address(inputs, row))
    inverse = f32(1) / scale
    for start in range(0, matrix.stored_columns, MXFP4_GROUP):
        group = at(values, start)
        pairs = at(quantized, start)
        for pair in range(CODES_IN_A_WORD):  # in the order in which the tile looks the weights up
            pairs[2 * pair] = np.int32(np.rint(group[pair] * inverse))
            pairs[2 * pair + 1] = np.int32(np.rint(group[pair + CODES_IN_A_WORD] * inverse))


@kernel
def _multiply_panel(panel: Pointer, blocks: int, inputs: Inputs, out: Pointer, out_stride: int) -> None:
    input_stride = inputs.stride // INPUT_BYTES
    row = 0
    height = TALLEST_TILE
    while row < inputs.rows:
        while row + height > inputs.rows:
            height //= 2
        values = at(int16s(inputs.values), row * input_stride)
        multiply_tile(height, panel, blocks, values, input_stride, at(out, row * out_stride), out_stride)
        row += height

    for row in range(inputs.rows):
        sums = at(out, row * out_stride)
        scale = inputs.scales[row]
        for lane in range(LANES):
            sums[lane] *= scale


@kernel
def multiply(
    matrix: MatrixRecord, inputs: Inputs, first_panel: int, panels: int, out: Pointer, out_stride: int
) -> None:
    blocks = matrix.stored_columns // MXFP4_BLOCK
    for index in range(panels):
        _multiply_panel(
            _panel(matrix, first_panel + index), blocks, inputs, at(out, index * LANES), out_stride
        )
