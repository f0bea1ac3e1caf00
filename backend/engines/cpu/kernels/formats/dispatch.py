"""How other kernels use a matrix, whatever its formats: they call each section's kernels by address."""

import numpy as np

from backend.engines.cpu.kernels.compiler import inlined, kernel
from backend.engines.cpu.kernels.formats.inputs import Inputs, row_address, step_inputs
from backend.engines.cpu.kernels.pointers import Pointer, at, call_address, int8s, records_of
from backend.engines.cpu.kernels.records import SECTION, MatrixRecord, Step
from backend.weights.panels import LANES

PRODUCT_SCRATCH_BYTES = 32 << 10  # the most that any format's `multiply` needs

_section_at = records_of(SECTION)


@kernel
def read_row(matrix: MatrixRecord, row: int, out: Pointer) -> None:
    """Writes a row of a matrix that has one section. `out` has room for the stored columns."""
    section = _section_at(matrix.sections, 0)
    panel = int8s(matrix.weights + row // LANES * section.panel_bytes)
    call_address(section.format.read_row, (panel, row % LANES, section.stored_columns, out))


@kernel
def prepare_row(matrix: MatrixRecord, values: Pointer, prepared: Pointer) -> None:
    """Makes the floats in `values`, which has room for the stored columns, a row of inputs to `matrix`."""
    for column in range(matrix.columns, matrix.stored_columns):
        values[column] = 0
    for index in range(matrix.section_count):
        section = _section_at(matrix.sections, index)
        own_part = at(prepared, section.input_start)
        call_address(section.format.prepare_input, (values, section.stored_columns, own_part))


@inlined
def prepare_input(step: Step, matrix: MatrixRecord, token: int, values: Pointer) -> None:
    """`prepare_row` for one of the step's tokens."""
    prepared = row_address(step_inputs(step, np.intp(0)), token)
    prepare_row(matrix, values, prepared)


@kernel
def multiply(
    matrix: MatrixRecord,
    expert: int,
    first_panel: int,
    stop_panel: int,
    inputs: Inputs,
    out: Pointer,
    out_stride: int,
    scratch: Pointer,
) -> None:
    """Multiplies the inputs by up to `WIDEST_TILE` of an expert's panels. A dense matrix is expert 0.

    `out` has a row for each row of inputs, with room for all of the expert's panels.
    """
    for index in range(matrix.section_count):
        section = _section_at(matrix.sections, index)
        first = max(first_panel, section.first_panel)
        panels = min(stop_panel, section.stop_panel) - first
        if panels > 0:
            start = section.weights_start + (first - section.first_panel) * section.panel_bytes
            arguments = (
                int8s(matrix.weights + expert * matrix.expert_bytes + start),
                panels,
                section.stored_columns,
                at(inputs.values, section.input_start),
                inputs.stride,
                inputs.rows,
                at(out, first * LANES),
                out_stride,
                int8s(scratch),
            )
            call_address(section.format.multiply, arguments)
