"""The product of packed int8 weights (see `backend.weights.formats.int8`) and float activations."""

from typing import Any

import numpy as np
from numba import prange

from backend.engines.cpu.kernels.compiler import entry_point, kernel
from backend.engines.cpu.kernels.pointers import at, floats
from backend.engines.cpu.kernels.tile import int8_panels
from backend.engines.cpu.kernels.vectors import f32, largest_magnitude
from backend.weights.panels import BLOCK, LANES, SCALE_BYTES


@kernel
def rotate(values: Any, width: int) -> None:
    """Multiplies each block of 64 by 8 times the Hadamard matrix. It uses `width` more floats as scratch."""
    half = BLOCK // 2
    scratch = at(values, width)
    # Six identical rounds of butterflies, a form that vectorises.
    for _ in range(3):
        for source, target in ((values, scratch), (scratch, values)):
            for start in range(0, width, BLOCK):
                block = at(source, start)
                out = at(target, start)
                for i in range(half):
                    first = block[2 * i]
                    second = block[2 * i + 1]
                    out[i] = first + second
                    out[half + i] = first - second


@kernel
def quantize(values: Any, count: int, width: int, quantized: Any) -> Any:
    """Pads and rotates one token's activations in place, rounds them to int16, and gives their scale."""
    for i in range(count, width):
        values[i] = 0
    rotate(values, width)
    total = f32(0)
    for i in range(width):
        total += abs(values[i])
    # The second bound keeps every int32 sum from overflowing, whatever the weights are.
    scale = max(largest_magnitude(values, width) / f32(32767), total / f32(2**31 / 128 - width), f32(1e-30))
    inverse = f32(1) / scale
    for i in range(width):
        quantized[i] = np.int32(np.rint(values[i] * inverse))
    return scale * f32(0.125) if np.isfinite(total) else f32(np.nan)


@kernel
def multiply(
    tokens: int,
    panels: int,
    packed: Any,
    inputs: Any,
    input_stride: int,
    input_scales: Any,
    width: int,
    out: Any,
    out_stride: int,
) -> None:
    panel_bytes = LANES * (width + SCALE_BYTES)
    int8_panels(tokens, panels, packed, panel_bytes, inputs, input_stride, width, out, out_stride)
    for panel in range(panels):
        weight_scales = floats(at(packed, panel * panel_bytes + LANES * width))
        for token in range(tokens):
            sums = at(out, token * out_stride + panel * LANES)
            scale = input_scales[token]
            for lane in range(LANES):
                sums[lane] *= weight_scales[lane] * scale


@entry_point(parallel=True)
def int8_product(activations: Any, packed: Any) -> Any:
    """[tokens, inputs] times the packed matrix, as [tokens, outputs rounded up to 16]."""
    tokens, count = activations.shape
    rows = packed.shape[0]
    width = packed.shape[1] - SCALE_BYTES
    inputs = np.empty((tokens, width), np.int16)
    scales = np.empty(tokens, np.float32)
    work = np.empty(2 * width, np.float32)
    for token in range(tokens):
        for i in range(count):
            work[i] = activations[token, i]
        scales[token] = quantize(at(work, 0), count, width, at(inputs, token * width))
    out = np.empty((tokens, rows), np.float32)
    for panel in prange(rows // LANES):
        first = np.intp(panel) * LANES
        weights = at(packed, first * (width + SCALE_BYTES))
        multiply(
            tokens, np.intp(1), weights, at(inputs, 0), width, at(scales, 0), width, at(out, first), rows
        )
    return out
