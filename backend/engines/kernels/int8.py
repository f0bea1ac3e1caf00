"""The product of packed int8 weights (see `backend.engines.int8.packing`) and float activations."""

from typing import Any

import numpy as np
from numba import prange

from backend.engines.kernels.compiler import entry_point, kernel
from backend.engines.kernels.tile import LANES, as_floats, at, make_tile

BLOCK = 64
SCALE_BYTES = 4
_TILE_TOKENS = 5
_tile_1, _tile_2, _tile_3, _tile_4, _tile_5 = (make_tile(tokens, 1) for tokens in range(1, _TILE_TOKENS + 1))


@kernel
def _rotate(values: Any, scratch: Any, width: int) -> None:
    """Multiplies each block of 64 by the Hadamard matrix, leaving out its factor of 1/8."""
    half = BLOCK // 2
    for start in range(0, width, BLOCK):
        block = at(values, start)
        # Six identical rounds of butterflies, a form that vectorises.
        for _ in range(3):
            for i in range(half):
                scratch[i], scratch[half + i] = (
                    block[2 * i] + block[2 * i + 1],
                    block[2 * i] - block[2 * i + 1],
                )
            for i in range(half):
                first, second = scratch[2 * i], scratch[2 * i + 1]
                block[i], block[half + i] = first + second, first - second


@kernel
def quantize_row(values: Any, count: int, width: int, work: Any, quantized: Any) -> Any:
    """Rotates one token's activations, rounds them to int16, and gives their scale."""
    for i in range(count):
        work[i] = values[i]
    for i in range(count, width):
        work[i] = 0
    _rotate(work, at(work, width), width)
    peak, total = np.float32(0), np.float32(0)
    for i in range(width):
        total += abs(work[i])
    for i in range(width):
        peak = max(peak, abs(work[i]))
    # The second bound keeps every int32 sum from overflowing, whatever the weights are.
    scale = np.float32(max(float(peak) / 32767, float(total) / (2**31 / 128 - width), 1e-30))
    inverse = np.float32(1) / scale
    for i in range(width):
        quantized[i] = np.int16(np.rint(work[i] * inverse))
    return scale * np.float32(0.125) if np.isfinite(total) else np.float32(np.nan)


@kernel
def multiply_panel(packed: Any, panel: int, inputs: Any, input_scales: Any, tokens: int, out: Any) -> None:
    """Fills 16 columns of `out` for every token."""
    width, stride = packed.shape[1] - SCALE_BYTES, out.shape[1]
    start = panel * LANES * packed.shape[1]
    weights, steps = at(packed, start), width // 2
    for first in range(0, tokens, _TILE_TOKENS):
        rows, sums = at(inputs, first * width), at(out, first * stride + panel * LANES)
        left = tokens - first
        if left == 1:
            _tile_1(weights, 2 * LANES, 0, rows, width, steps, sums, stride)
        elif left == 2:
            _tile_2(weights, 2 * LANES, 0, rows, width, steps, sums, stride)
        elif left == 3:
            _tile_3(weights, 2 * LANES, 0, rows, width, steps, sums, stride)
        elif left == 4:
            _tile_4(weights, 2 * LANES, 0, rows, width, steps, sums, stride)
        else:
            _tile_5(weights, 2 * LANES, 0, rows, width, steps, sums, stride)
    weight_scales = as_floats(at(weights, LANES * width))
    for token in range(tokens):
        sums = at(out, token * stride + panel * LANES)
        for lane in range(LANES):
            sums[lane] *= weight_scales[lane] * input_scales[token]


@entry_point(parallel=True)
def int8_product(activations: Any, packed: Any) -> Any:
    """[tokens, inputs] times the packed matrix, as [tokens, outputs rounded up to 16]."""
    tokens, count = activations.shape
    width = packed.shape[1] - SCALE_BYTES
    inputs, scales = np.empty((tokens, width), np.int16), np.empty(tokens, np.float32)
    work = np.empty(width + BLOCK, np.float32)
    for token in range(tokens):
        row = at(activations, token * count)
        scales[token] = quantize_row(row, count, width, at(work, 0), at(inputs, token * width))
    out = np.empty((tokens, packed.shape[0]), np.float32)
    for panel in prange(packed.shape[0] // LANES):
        multiply_panel(packed, np.intp(panel), inputs, scales, tokens, out)
    return out
