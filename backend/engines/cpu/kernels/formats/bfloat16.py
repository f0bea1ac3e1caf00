"""Kernels for bfloat16 weights, stored as [panel][column][row in the panel]. Inputs stay in float32.

Numba has no bfloat16, so the weights are read as int16. They are the upper half of a float32.
"""

from typing import Any

from backend.engines.cpu.kernels.compiler import inlined, kernel
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, from_bits, int16s
from backend.engines.cpu.kernels.records import MatrixRecord, Step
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
def prepare_input(step: Step, matrix: MatrixRecord, token: int, values: Pointer) -> None:
    inputs = at(floats(step.buffers.inputs), token * step.buffers.input_stride)
    for column in range(matrix.columns):
        inputs[column] = values[column]


@inlined
def multiply(
    step: Step,
    matrix: MatrixRecord,
    first_token: int,
    first_panel: int,
    panels: int,
    out: Pointer,
    out_stride: int,
) -> None:
    tokens = step.tokens - first_token
    panel_stride = LANES * matrix.columns
    weights = at(int16s(matrix.weights), first_panel * panel_stride)
    input_stride = step.buffers.input_stride
    inputs = at(floats(step.buffers.inputs), first_token * input_stride)
    bfloat16_panels(
        tokens, panels, weights, panel_stride, inputs, input_stride, matrix.columns, out, out_stride
    )
