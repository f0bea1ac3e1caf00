"""The one place where the kernels choose by a matrix's format.

To add a format, give it a code, and a branch in each function that has one for int8.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import inlined, kernel, shared
from backend.engines.cpu.kernels.formats import bfloat16, int8, mxfp4
from backend.engines.cpu.kernels.formats.inputs import FLOAT_BYTES, Inputs, step_inputs
from backend.engines.cpu.kernels.pointers import Pointer
from backend.engines.cpu.kernels.records import MatrixRecord, Step

_BFLOAT16 = 0
_INT8 = 1
_MXFP4 = 2
# By `Format.name`. The code goes into `MatrixRecord.format`.
FORMAT_CODES = {"bfloat16": _BFLOAT16, "int8": _INT8, "mxfp4": _MXFP4}


@kernel
def read_row(matrix: MatrixRecord, row: int, out: Pointer) -> Any:
    """Writes a row as floats, and gives a factor by which they must still be multiplied.

    `out` has room for the stored columns.
    """
    if matrix.format == _INT8:
        return int8.read_row(matrix, row, out)
    if matrix.format == _MXFP4:
        return mxfp4.read_row(matrix, row, out)
    return bfloat16.read_row(matrix, row, out)


@kernel
def prepare_row(matrix: MatrixRecord, values: Pointer, inputs: Inputs, row: int) -> None:
    """Makes the floats in `values` one row of the inputs to a product with `matrix`.

    `values` has room for the stored columns, and may be overwritten.
    """
    if matrix.format == _INT8:
        int8.prepare_input(matrix, values, inputs, row)
    elif matrix.format == _MXFP4:
        mxfp4.prepare_input(matrix, values, inputs, row)
    else:
        bfloat16.prepare_input(matrix, values, inputs, row)


@inlined
def prepare_input(step: Step, matrix: MatrixRecord, token: int, values: Pointer) -> None:
    """`prepare_row` for one of the step's tokens."""
    prepare_row(matrix, values, step_inputs(step, np.intp(0)), token)


@shared
def input_bytes(matrix: MatrixRecord) -> int:
    """How long a prepared row is."""
    if matrix.format == _INT8:
        return matrix.stored_columns * int8.INPUT_BYTES
    if matrix.format == _MXFP4:
        return matrix.stored_columns * mxfp4.INPUT_BYTES
    return matrix.stored_columns * FLOAT_BYTES


@inlined
def multiply(
    matrix: MatrixRecord, inputs: Inputs, first_panel: int, panels: int, out: Pointer, out_stride: int
) -> None:
    """Multiplies the inputs by some panels, into a row of `out` for each."""
    if matrix.format == _INT8:
        int8.multiply(matrix, inputs, first_panel, panels, out, out_stride)
    elif matrix.format == _MXFP4:
        mxfp4.multiply(matrix, inputs, first_panel, panels, out, out_stride)
    else:
        bfloat16.multiply(matrix, inputs, first_panel, panels, out, out_stride)
