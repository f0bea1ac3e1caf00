"""Kernels for bfloat16 weights, stored as [panel][column][row in the panel]. Inputs stay in float32.

Numba has no bfloat16, so the weights are read as int16. They are the upper half of a float32.
"""

from backend.engines.cpu.kernels.formats.format_kernels import FormatKernels
from backend.engines.cpu.kernels.formats.inputs import FLOAT_BYTES
from backend.engines.cpu.kernels.pointers import Pointer, floats, from_bits, int16s
from backend.engines.cpu.kernels.tile import bfloat16_panels
from backend.weights.panels import LANES


def _read_row(panel: Pointer, lane: int, columns: int, out: Pointer) -> None:
    for column in range(columns):
        out[column] = from_bits(int16s(panel)[column * LANES + lane] << 16)


def _prepare_input(values: Pointer, columns: int, prepared: Pointer) -> None:
    for column in range(columns):
        floats(prepared)[column] = values[column]


def _multiply(
    weights: Pointer,
    panels: int,
    columns: int,
    inputs: Pointer,
    input_stride: int,
    rows: int,
    out: Pointer,
    out_stride: int,
    _scratch: Pointer,
) -> None:
    stride = input_stride // FLOAT_BYTES
    bfloat16_panels(
        rows, panels, int16s(weights), LANES * columns, floats(inputs), stride, columns, out, out_stride
    )


KERNELS = FormatKernels(
    name="bfloat16",
    read_row=_read_row,
    prepare_input=_prepare_input,
    multiply=_multiply,
    input_bytes=lambda columns: columns * FLOAT_BYTES,
)
