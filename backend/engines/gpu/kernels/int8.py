"""Products with a matrix in the int8 format: three functions that launch a kernel, and their kernels.

The weights are [row_count, width], with a float32 scale for each row. The width is whole blocks of 64.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from backend.weights import panels
from backend.weights.formats.format import EncodedRows

_ONE_TOKEN_TILE_WEIGHTS = 8192
_ONE_TOKEN_TILE_MAX_COLUMNS = 2048
_FEW_TOKENS_TILE = 64  # tokens, and rows
_FEW_TOKENS_REGISTERS = 128  # left to itself, the compiler takes fewer and spills at some sizes
_UNPACK_BLOCK = 2048

# 1.5 * 2**23, as a float32 and as its bits. Around this float, one step of the bits is exactly 1.
_MAGIC_FLOAT = tl.constexpr(12582912.0)
_MAGIC_BITS = tl.constexpr(0x4B400000)


def multiply_one(inputs: Tensor, rows: EncodedRows, bias: Tensor | None) -> Tensor:
    row_count, width = rows.values.shape
    out = inputs.new_empty(1, row_count)
    tile_columns = min(_ONE_TOKEN_TILE_MAX_COLUMNS, triton.next_power_of_2(width))
    tile_rows = _ONE_TOKEN_TILE_WEIGHTS // tile_columns
    grid = (triton.cdiv(row_count, tile_rows),)
    _multiply_one[grid](
        inputs, rows.values, rows.scales, bias, out, row_count, width, ROWS=tile_rows, COLUMNS=tile_columns
    )
    return out


def multiply_few(inputs: Tensor, rows: EncodedRows, bias: Tensor | None) -> Tensor:
    token_count = len(inputs)
    row_count, width = rows.values.shape
    out = inputs.new_empty(token_count, row_count)
    grid = (triton.cdiv(token_count, _FEW_TOKENS_TILE), triton.cdiv(row_count, _FEW_TOKENS_TILE))
    _multiply_few[grid](
        inputs,
        rows.values,
        rows.scales,
        bias,
        out,
        row_count,
        width,
        token_count,
        TILE=_FEW_TOKENS_TILE,
        COLUMNS=panels.BLOCK,
        maxnreg=_FEW_TOKENS_REGISTERS,
    )
    return out


def unpack(rows: EncodedRows, dtype: torch.dtype) -> Tensor:
    row_count, width = rows.values.shape
    out = torch.empty_like(rows.values, dtype=dtype)
    grid = (row_count, triton.cdiv(width, _UNPACK_BLOCK))
    _unpack[grid](rows.values, rows.scales, out, width, BLOCK=_UNPACK_BLOCK)
    return out


@triton.jit
def as_float(weights: tl.tensor) -> tl.tensor:
    """Converts by two additions. On many GPUs, the instruction that converts is slower than the memory."""
    return (weights.to(tl.int32) + _MAGIC_BITS).to(tl.float32, bitcast=True) - _MAGIC_FLOAT


@triton.jit
def _in_eights(COUNT: tl.constexpr) -> tl.tensor:
    """A range as [COUNT / 8, 8], so that a thread holds 8 weights, just as it holds 8 16-bit floats.

    With a flat range, a thread would take 16 weights. To line those up with the floats, the compiler would
    move every weight through shared memory.
    """
    return tl.arange(0, COUNT // 8)[:, None] * 8 + tl.arange(0, 8)[None, :]


@triton.jit
def _scale_and_add_bias(sums: tl.tensor, scales: tl.tensor, bias: tl.tensor, rows: tl.tensor) -> tl.tensor:
    sums *= tl.load(scales + rows)
    if bias is not None:
        sums += tl.load(bias + rows)
    return sums


@triton.jit
def _multiply_one(
    inputs: tl.tensor,  # [1, width]
    weights: tl.tensor,
    scales: tl.tensor,
    bias: tl.tensor,  # [row_count], or None
    out: tl.tensor,  # [1, row_count]
    row_count: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """One program for each ROWS rows. Each weight is read once, and is never written back as a float."""
    tile_rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    rows = tl.minimum(tile_rows, row_count - 1)  # rows past the last repeat it, and are not stored
    row_pointers = weights + rows.to(tl.int64)[:, None, None] * width

    partial_sums = tl.zeros((ROWS, COLUMNS // 8, 8), tl.float32)
    for first_column in range(0, width, COLUMNS):
        columns = first_column + _in_eights(COLUMNS)[None, :, :]
        in_row = columns < width
        weight_tile = as_float(tl.load(row_pointers + columns, in_row, 0, eviction_policy="evict_first"))
        partial_sums += weight_tile * tl.load(inputs + columns, in_row, 0.0).to(tl.float32)

    sums = tl.sum(tl.sum(partial_sums, 2), 1)
    tl.store(out + tile_rows, _scale_and_add_bias(sums, scales, bias, rows), tile_rows < row_count)


@triton.jit(do_not_specialize=["token_count"])
def _multiply_few(
    inputs: tl.tensor,  # [token_count, width]
    weights: tl.tensor,
    scales: tl.tensor,
    bias: tl.tensor,  # [row_count], or None
    out: tl.tensor,  # [token_count, row_count]
    row_count: tl.tensor,
    width: tl.tensor,
    token_count: tl.tensor,
    TILE: tl.constexpr,
    COLUMNS: tl.constexpr,  # it divides the width
) -> None:
    """One program for each TILE tokens and TILE rows, on tensor cores."""
    tile_tokens = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    tile_rows = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    # Tokens and rows past the last repeat it, and are not stored.
    tokens = tl.minimum(tile_tokens, token_count - 1)
    rows = tl.minimum(tile_rows, row_count - 1)
    columns = tl.arange(0, COLUMNS)
    input_pointers = inputs + tokens * width + columns[None, :]  # [TILE, COLUMNS]
    weight_pointers = weights + rows.to(tl.int64) * width + columns[:, None]  # [COLUMNS, TILE]

    sums = tl.zeros((TILE, TILE), tl.float32)
    for first_column in range(0, width, COLUMNS):
        input_tile = tl.load(input_pointers + first_column)
        weight_tile = tl.load(weight_pointers + first_column).to(input_tile.dtype)
        sums = tl.dot(input_tile, weight_tile, sums)

    is_real = (tile_tokens < token_count) & (tile_rows < row_count)
    out_pointers = out + tile_tokens * row_count + tile_rows
    tl.store(out_pointers, _scale_and_add_bias(sums, scales, bias, rows), is_real)


@triton.jit
def _unpack(
    weights: tl.tensor, scales: tl.tensor, out: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """One program for each row and BLOCK of columns."""
    row = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + _in_eights(BLOCK)
    in_row = columns < width
    offsets = row * width + columns
    values = as_float(tl.load(weights + offsets, in_row, 0)) * tl.load(scales + row)
    tl.store(out + offsets, values, in_row)
