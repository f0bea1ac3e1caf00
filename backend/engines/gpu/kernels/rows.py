"""Kernels that work along one token's row, and end by preparing it for a product."""

import triton
import triton.language as tl

from backend.weights import panels

_HADAMARD_ROUNDS = tl.constexpr(panels.BLOCK.bit_length() - 1)
_HADAMARD_SCALE = tl.constexpr(panels.BLOCK**-0.5)
# The tanh form of GELU is x * sigmoid(x * 2 * sqrt(2 / pi) * (1 + 0.044715 * x**2)).
_GELU_SLOPE = tl.constexpr(1.5957691216)
_GELU_CUBIC = tl.constexpr(0.044715)


@triton.jit
def _rotate(values: tl.tensor) -> tl.tensor:
    """The int8 format's Hadamard rotation of each block, in rounds that turn pairs (a, b) into (a+b, a-b)."""
    COUNT: tl.constexpr = values.shape[0]
    for bit in tl.static_range(_HADAMARD_ROUNDS):
        # The two of a pair are the columns whose numbers differ only in this bit.
        pairs = tl.reshape(values, (COUNT // (2 << bit), 2, 1 << bit))
        sums = tl.sum(pairs, 1, keep_dims=True)
        is_first = tl.arange(0, 2)[None, :, None] == 0
        values = tl.reshape(tl.where(is_first, sums, sums - 2 * pairs), (COUNT,))
    return values * _HADAMARD_SCALE


@triton.jit
def store_prepared(
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    token: tl.tensor,
    columns: tl.tensor,
    values: tl.tensor,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
) -> None:
    """Writes some columns of a token's row as the next product wants them. Padding columns must be zero."""
    if ROTATE:
        values = _rotate(values)
    tl.store(out + token * OUT_WIDTH + columns, values, columns < OUT_WIDTH)


@triton.jit
def inverse_rms(values: tl.tensor, epsilon: tl.tensor, WIDTH: tl.constexpr) -> tl.tensor:
    """Over the last axis, in which all but the first WIDTH values must be zero."""
    mean_square = tl.sum(values * values, len(values.shape) - 1, keep_dims=True) / WIDTH
    return tl.rsqrt(mean_square + epsilon)


@triton.jit
def add_and_normalize(
    residual: tl.tensor,  # [tokens, WIDTH], changed in place
    update: tl.tensor,  # [tokens, WIDTH], or None
    update_norm: tl.tensor,  # [WIDTH], or None
    update_epsilon: tl.tensor,
    update_scale: tl.tensor,
    norm: tl.tensor,  # [WIDTH]
    epsilon: tl.tensor,
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    WIDTH: tl.constexpr,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token."""
    token = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    offsets = token * WIDTH + columns
    values = tl.load(residual + offsets, in_row, 0.0)
    norm_weights = tl.load(norm + columns, in_row, 0.0)

    if update is not None:
        added = tl.load(update + offsets, in_row, 0.0).to(tl.float32)
        if update_norm is not None:
            added *= inverse_rms(added, update_epsilon, WIDTH) * tl.load(update_norm + columns, in_row, 0.0)
        values += added * update_scale
    normalized = values * inverse_rms(values, epsilon, WIDTH) * norm_weights

    if update is not None:
        # Several threads may hold the same element, and none may overwrite it before all have read it.
        tl.debug_barrier()
        tl.store(residual + offsets, values, in_row)
    store_prepared(out, token, columns, normalized, OUT_WIDTH, ROTATE)


@triton.jit
def activate(
    gate_up: tl.tensor,  # [tokens, 2 * WIDTH]
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    ACTIVATION: tl.constexpr,
    WIDTH: tl.constexpr,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token and BLOCK of columns."""
    token = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    gate_pointers = gate_up + token * 2 * WIDTH + columns
    gate = tl.load(gate_pointers, in_row, 0.0).to(tl.float32)
    up = tl.load(gate_pointers + WIDTH, in_row, 0.0).to(tl.float32)

    if ACTIVATION == "silu":
        activated = gate * tl.sigmoid(gate)
    else:
        tl.static_assert(ACTIVATION == "gelu_pytorch_tanh")
        slope = (1 + gate * _GELU_CUBIC * gate) * _GELU_SLOPE
        activated = gate * tl.sigmoid(gate * slope)
    store_prepared(out, token, columns, activated * up, OUT_WIDTH, ROTATE)
