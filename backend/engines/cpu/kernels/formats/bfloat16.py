"""Kernels for bfloat16 weights, stored as [panel][column][row in the panel]. Inputs stay in float32.

Numba has no bfloat16, so the weights are read as int16. They are the upper half of a float32.
"""

from typing import Any

from backend.engines.cpu.kernels.compiler import inlined, kernel
from backend.engines.cpu.kernels.formats.inputs import FLOAT_BYTES, Inputs, row_address
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, from_bits, int16s
from backend.engines.cpu.kernels.records import MatrixRecord
from backend.engines.cpu.kernels.tile import bfloat16_panels
from backend.engines.cpu.kernels.vectors import f32
from backend.weights.panels import LANES


@kernel
def read_row(matrix: MatrixRecord, row: int, out: Pointer) -> Any:
    panel = at(int16s(matrix.weights), row // LANES * LANES * matrix.columns)
    lane = row % LANES
    for column in range(matrix.columns):
        out[column] = from_bits(panel[column * LANES + lane] << 16)
    return f32(1)


@kernel
def prepare_input(matrix: MatrixRecord, values: Pointer, inputs: Inputs, row: int) -> None:
    prepared = floats(row_address(inputs, row))
    for column in range(matrix.columns):
        prepared[column] = values[column]


@inlined
def multiply(
    matrix: MatrixRecord, inputs: Inputs, first_panel: int, panels: int, out: Pointer, out_stride: int
) -> None:
    columns = matrix.columns
    panel_stride = LANES * columns
    weights = at(int16s(matrix.weights), first_panel * panel_stride)
    values = floats(inputs.values)
    input_stride = inputs.stride // FLOAT_BYTES
    bfloat16_panels(
        inputs.rows, panels, weights, panel_stride, values, input_stride, columns, out, out_stride
    )
