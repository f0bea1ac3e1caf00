"""Kernels that work along one token's row, and end by preparing it for a product."""

import triton
import triton.language as tl


@triton.jit
def store_prepared(
    out: tl.tensor, values: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr, ROTATE: tl.constexpr
) -> None:
    """Writes part of the row of token `program_id(0)`. Values past WIDTH must be zero."""
    STRIDE: tl.constexpr = (WIDTH + 63) // 64 * 64 if ROTATE else WIDTH
    COUNT: tl.constexpr = values.shape[0]
    if ROTATE:
        # The Hadamard matrix of 64 as six rounds that turn each pair (a, b) into (a + b, a - b).
        for bit in tl.static_range(6):
            pairs = tl.reshape(values, (COUNT // (2 << bit), 2, 1 << bit))
            sums = tl.sum(pairs, 1, keep_dims=True)
            is_first = tl.arange(0, 2)[None, :, None] == 0
            values = tl.reshape(tl.where(is_first, sums, sums - 2 * pairs), (COUNT,))
        values *= 0.125
    tl.store(out + tl.program_id(0) * STRIDE + columns, values, columns < STRIDE)


@triton.jit
def inverse_rms(values: tl.tensor, epsilon: tl.tensor, WIDTH: tl.constexpr) -> tl.tensor:
    return tl.rsqrt(tl.sum(values * values, len(values.shape) - 1, keep_dims=True) / WIDTH + epsilon)


@triton.jit
def add_and_normalize(
    stream: tl.tensor,
    update: tl.tensor,
    update_norm: tl.tensor,
    norm: tl.tensor,
    out: tl.tensor,
    epsilon: tl.tensor,
    residual_scale: tl.tensor,
    WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    columns = tl.arange(0, BLOCK)
    inside = columns < WIDTH
    places = tl.program_id(0) * WIDTH + columns
    values = tl.load(stream + places, inside, 0.0)
    weights = tl.load(norm + columns, inside, 0.0)
    if update is not None:
        added = tl.load(update + places, inside, 0.0).to(tl.float32)
        if update_norm is not None:
            added *= inverse_rms(added, epsilon, WIDTH) * tl.load(update_norm + columns, inside, 0.0)
        values += added * residual_scale
    normalized = values * inverse_rms(values, epsilon, WIDTH) * weights
    if update is not None:
        # Several threads may hold one element, and none may write it before all have read it.
        tl.debug_barrier()
        tl.store(stream + places, values, inside)
    store_prepared(out, normalized, columns, WIDTH, ROTATE)


@triton.jit
def activate(
    gate_and_up: tl.tensor,
    out: tl.tensor,
    WIDTH: tl.constexpr,
    GELU: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    places = gate_and_up + tl.program_id(0) * 2 * WIDTH + columns
    gate = tl.load(places, columns < WIDTH, 0.0).to(tl.float32)
    up = tl.load(places + WIDTH, columns < WIDTH, 0.0).to(tl.float32)
    # GELU's (1 + tanh(x)) / 2 is sigmoid(2x).
    slope = 1.5957691216 * (1 + 0.044715 * gate * gate) if GELU else 1.0
    store_prepared(out, gate * tl.sigmoid(gate * slope) * up, columns, WIDTH, ROTATE)
