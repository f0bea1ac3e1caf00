"""The one place where the kernels choose by a matrix's format.

To add a format, give it a code, and a branch in each of the three functions.
"""

from typing import Any

from backend.engines.cpu.kernels.compiler import inlined, kernel
from backend.engines.cpu.kernels.formats import bfloat16, int8
from backend.engines.cpu.kernels.pointers import Pointer
from backend.engines.cpu.kernels.records import MatrixRecord, Step

_BFLOAT16 = 0
_INT8 = 1
# By `Format.name`. The code goes into `MatrixRecord.format`.
FORMAT_CODES = {"bfloat16": _BFLOAT16, "int8": _INT8}


@kernel
def read_row(matrix: MatrixRecord, row: int, out: Pointer) -> Any:
    """Writes a row as floats, and gives a factor by which they must still be multiplied.

    `out` has room for twice the stored columns.
    """
    if matrix.format == _INT8:
        return int8.read_row(matrix, row, out)
    return bfloat16.read_row(matrix, row, out)


@kernel
def prepare_input(step: Step, matrix: MatrixRecord, token: int, values: Pointer) -> None:
    """Makes the floats in `values` one token's input to the product with `matrix`.

    `values` has room for twice the stored columns, and may be overwritten.
    """
    if matrix.format == _INT8:
        int8.prepare_input(step, matrix, token, values)
    else:
        bfloat16.prepare_input(step, matrix, token, values)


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
    """Multiplies the prepared inputs from `first_token` on by some panels, into a row of `out` for each."""
    if matrix.format == _INT8:
        int8.multiply(step, matrix, first_token, first_panel, panels, out, out_stride)
    else:
        bfloat16.multiply(step, matrix, first_token, first_panel, panels, out, out_stride)
