"""Products with int8 weights [outputs, width], where the width is a multiple of 64."""

import triton
import triton.language as tl


@triton.jit
def _as_float(weights: tl.tensor) -> tl.tensor:
    """Adds the integer to the bits of 1.5 * 2**23. On many GPUs a conversion is slower than memory."""
    return (weights.to(tl.int32) + 0x4B400000).to(tl.float32, bitcast=True) - 12582912.0


@triton.jit
def _in_eights(COUNT: tl.constexpr) -> tl.tensor:
    """A range as rows of 8, so that a thread holds as many weights as it does 16-bit floats.

    With a flat range it takes 16, and the compiler moves every weight through shared memory.
    """
    return tl.arange(0, COUNT // 8)[:, None] * 8 + tl.arange(0, 8)[None, :]


@triton.jit
def _scaled(sums: tl.tensor, scales: tl.tensor, bias: tl.tensor, rows: tl.tensor) -> tl.tensor:
    sums *= tl.load(scales + rows)
    if bias is not None:
        sums += tl.load(bias + rows)
    return sums


@triton.jit
def multiply_one(
    inputs: tl.tensor,
    weights: tl.tensor,
    scales: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    outputs: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """One token. Each weight is read once and never written back as a float."""
    wanted = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    rows = tl.minimum(wanted, outputs - 1)
    row_starts = weights + rows.to(tl.int64)[:, None, None] * width
    sums = tl.zeros((ROWS, COLUMNS // 8, 8), tl.float32)
    for first in range(0, width, COLUMNS):
        columns = first + _in_eights(COLUMNS)[None, :, :]
        tile = tl.load(row_starts + columns, columns < width, 0, eviction_policy="evict_first")
        sums += _as_float(tile) * tl.load(inputs + columns, columns < width, 0.0).to(tl.float32)
    tl.store(out + wanted, _scaled(tl.sum(tl.sum(sums, 2), 1), scales, bias, rows), wanted < outputs)


@triton.jit(do_not_specialize=["tokens"])
def multiply_few(
    inputs: tl.tensor,
    weights: tl.tensor,
    scales: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    outputs: tl.tensor,
    width: tl.tensor,
    tokens: tl.tensor,
    TILE: tl.constexpr,
) -> None:
    """A short prompt, on tensor cores."""
    token = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    wanted = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    rows = tl.minimum(wanted, outputs - 1)
    columns = tl.arange(0, 64)
    input_places = inputs + tl.minimum(token, tokens - 1) * width + columns[None, :]
    weight_places = weights + rows.to(tl.int64) * width + columns[:, None]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, width, 64):
        tile = tl.load(input_places + first)
        sums = tl.dot(tile, tl.load(weight_places + first).to(tile.dtype), sums)
    inside = (token < tokens) & (wanted < outputs)
    tl.store(out + token * outputs + wanted, _scaled(sums, scales, bias, rows), inside)


@triton.jit
def unpack(
    weights: tl.tensor, scales: tl.tensor, out: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr
) -> None:
    columns = tl.program_id(1) * BLOCK + _in_eights(BLOCK)
    places = tl.program_id(0) * width + columns
    values = _as_float(tl.load(weights + places, columns < width, 0)) * tl.load(scales + tl.program_id(0))
    tl.store(out + places, values, columns < width)
