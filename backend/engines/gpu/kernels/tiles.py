"""Reads a tile of a matrix in any format. PLANES, and else the type of the `weights`, tell which it is:

planes  no `scales`; see `planes`
floats  no `scales`
int8    a float32 scale for each row
uint8   MXFP4: two weights in a byte, the first in the low bits, and an exponent for each block of 32
"""

import triton
import triton.language as tl

from backend.engines.gpu.kernels import planes

_MXFP4_BLOCK = tl.constexpr(32)
# Four bits of MXFP4, put in the place of a float16's sign and its bits 11 to 9, are their value / 2**14.
_FLOAT16_SIGN_SHIFT = tl.constexpr(12)
_FLOAT16_MAGNITUDE_SHIFT = tl.constexpr(9)
_FLOAT16_SHORTFALL = tl.constexpr(2.0**14)
_FLOAT32_EXPONENT_SHIFT = tl.constexpr(23)


@triton.jit
def _mxfp4_as_float(codes: tl.tensor) -> tl.tensor:
    """From the lowest four bits of each int16."""
    bits = ((codes & 8) << _FLOAT16_SIGN_SHIFT) | ((codes & 7) << _FLOAT16_MAGNITUDE_SHIFT)
    return bits.to(tl.float16, bitcast=True)


@triton.jit
def unpack_mxfp4(pairs: tl.tensor) -> tl.tensor:
    """From bytes to twice as many weights, which have yet to be multiplied by their `mxfp4_factors`."""
    codes = pairs.to(tl.int16)
    return tl.interleave(_mxfp4_as_float(codes), _mxfp4_as_float(codes >> 4)).to(tl.float32)


@triton.jit
def mxfp4_factors(
    exponents: tl.tensor, rows: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr
) -> tl.tensor:
    """Of the blocks in which these columns lie."""
    pointers = exponents + rows * (WIDTH // _MXFP4_BLOCK) + columns // _MXFP4_BLOCK
    bits = tl.load(pointers, columns < WIDTH, 0).to(tl.int32) << _FLOAT32_EXPONENT_SHIFT
    return bits.to(tl.float32, bitcast=True) * _FLOAT16_SHORTFALL


@triton.jit
def load_tile(
    weights: tl.tensor,
    scales: tl.tensor,
    rows: tl.tensor,  # [ROWS, 1]
    first_column: tl.tensor,
    PLANES: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """[ROWS, COLUMNS], without the scales of whole rows. Columns past the end are finite."""
    ROWS: tl.constexpr = rows.shape[0]
    if PLANES is not None:
        tile = planes.load_tile(weights + rows * PLANES.row_bytes, first_column, PLANES, COLUMNS)
    elif weights.dtype.element_ty == tl.uint8:
        BLOCKS: tl.constexpr = COLUMNS // _MXFP4_BLOCK
        places = first_column // 2 + tl.arange(0, COLUMNS // 2)[None, :]
        values = unpack_mxfp4(tl.load(weights + rows * (WIDTH // 2) + places, places < WIDTH // 2, 0))
        block_starts = first_column + tl.arange(0, BLOCKS)[None, :] * _MXFP4_BLOCK
        factors = mxfp4_factors(scales, rows, block_starts, WIDTH)
        blocks = tl.reshape(values, ROWS, BLOCKS, _MXFP4_BLOCK) * factors[:, :, None]
        tile = tl.reshape(blocks, ROWS, COLUMNS)
    else:
        columns = first_column + tl.arange(0, COLUMNS)[None, :]
        tile = tl.load(weights + rows * WIDTH + columns, columns < WIDTH, 0)
    return tile


@triton.jit
def unpack_rows(
    weights: tl.tensor,  # planes or MXFP4
    scales: tl.tensor,
    picked: tl.tensor,  # [rows of `out`], or None for all rows in their order
    factor: tl.tensor,
    out: tl.tensor,  # [rows, WIDTH]
    PLANES: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """One program for each row and COLUMNS of its columns. It gives the weights times `factor`."""
    out_row = tl.program_id(0).to(tl.int64)
    row = out_row if picked is None else tl.load(picked + out_row).to(tl.int64)
    first_column = tl.program_id(1) * COLUMNS
    tile = load_tile(weights, scales, row + tl.zeros((1, 1), tl.int64), first_column, PLANES, WIDTH, COLUMNS)
    columns = first_column + tl.arange(0, COLUMNS)[None, :]
    tl.store(out + out_row * WIDTH + columns, tile * factor, columns < WIDTH)
