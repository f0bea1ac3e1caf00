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
def normalize(
    values: tl.tensor, norm: tl.tensor, epsilon: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr
) -> tl.tensor:
    """An RMS norm over the last axis, unless `norm` is None. Values past WIDTH must be zero."""
    if norm is not None:
        values *= inverse_rms(values, epsilon, WIDTH) * tl.load(norm + columns, columns < WIDTH, 0.0)
    return values


@triton.jit
def apply_activation(values: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "silu":
        activated = values * tl.sigmoid(values)
    else:
        tl.static_assert(ACTIVATION == "gelu_pytorch_tanh")
        slope = (1 + values * _GELU_CUBIC * values) * _GELU_SLOPE
        activated = values * tl.sigmoid(values * slope)
    return activated


@triton.jit
def add_and_normalize(
    residual: tl.tensor,  # [tokens, WIDTH], changed in place
    update: tl.tensor,  # [tokens, WIDTH], or None
    update_norm: tl.tensor,  # [WIDTH], or None
    update_epsilon: tl.tensor,
    update_scale: tl.tensor,
    stream_scale: tl.tensor,  # [1], or None
    norm: tl.tensor,  # [WIDTH], or None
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
    if norm is not None:  # loaded first, so that the wait for it overlaps with the others
        norm_weights = tl.load(norm + columns, in_row, 0.0)

    if update is not None:
        added = tl.load(update + offsets, in_row, 0.0).to(tl.float32)
        values += normalize(added, update_norm, update_epsilon, columns, WIDTH) * update_scale
        if stream_scale is not None:
            values *= tl.load(stream_scale)
    normalized = values
    if norm is not None:
        normalized = values * inverse_rms(values, epsilon, WIDTH) * norm_weights

    if update is not None:
        # Several threads may hold the same element, and none may overwrite it before all have read it.
        tl.debug_barrier()
        tl.store(residual + offsets, values, in_row)
    store_prepared(out, token, columns, normalized, OUT_WIDTH, ROTATE)


@triton.jit
def activate(
    gate_up: tl.tensor,  # [tokens, 2 * WIDTH + OUTPUT_GATES]
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    ACTIVATION: tl.constexpr,
    CLAMPING_SLOPE: tl.constexpr,
    CLAMPING_LIMIT: tl.constexpr,  # None for no clamping
    OUTPUT_GATES: tl.constexpr,  # 0 or 1
    WIDTH: tl.constexpr,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token and BLOCK of columns."""
    token = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    row_pointer = gate_up + token * (2 * WIDTH + OUTPUT_GATES)
    gate = tl.load(row_pointer + columns, in_row, 0.0).to(tl.float32)
    up = tl.load(row_pointer + WIDTH + columns, in_row, 0.0).to(tl.float32)

    if CLAMPING_LIMIT is None:
        values = apply_activation(gate, ACTIVATION) * up
    else:
        gate = tl.minimum(gate, CLAMPING_LIMIT)
        up = tl.clamp(up, -CLAMPING_LIMIT, CLAMPING_LIMIT)
        values = gate * tl.sigmoid(gate * CLAMPING_SLOPE) * (up + 1)
    if OUTPUT_GATES:
        values *= tl.sigmoid(tl.load(row_pointer + 2 * WIDTH).to(tl.float32))
    store_prepared(out, token, columns, values, OUT_WIDTH, ROTATE)


@triton.jit
def add_shared_expert(
    shared: tl.tensor,  # [tokens, WIDTH]
    shared_norm: tl.tensor,  # [WIDTH], or None
    shared_epsilon: tl.tensor,
    routed: tl.tensor,  # [tokens, WIDTH]
    routed_norm: tl.tensor,  # [WIDTH], or None
    routed_epsilon: tl.tensor,
    out: tl.tensor,  # [tokens, WIDTH]
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token."""
    columns = tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    offsets = tl.program_id(0) * WIDTH + columns
    shared_values = tl.load(shared + offsets, in_row, 0.0).to(tl.float32)
    routed_values = tl.load(routed + offsets, in_row, 0.0).to(tl.float32)
    shared_values = normalize(shared_values, shared_norm, shared_epsilon, columns, WIDTH)
    routed_values = normalize(routed_values, routed_norm, routed_epsilon, columns, WIDTH)
    tl.store(out + offsets, shared_values + routed_values, in_row)


@triton.jit
def embed_per_layer(
    projected: tl.tensor,  # [tokens, layers, WIDTH]
    projection_scale: tl.tensor,
    norm: tl.tensor,  # [WIDTH]
    epsilon: tl.tensor,
    embedded: tl.tensor,  # [tokens, layers, WIDTH]
    scale: tl.tensor,
    out: tl.tensor,  # [tokens, layers, WIDTH]
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each layer of each token."""
    columns = tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    offsets = tl.program_id(0) * WIDTH + columns
    values = tl.load(projected + offsets, in_row, 0.0).to(tl.float32) * projection_scale
    values = normalize(values, norm, epsilon, columns, WIDTH) + tl.load(embedded + offsets, in_row, 0.0)
    tl.store(out + offsets, values * scale, in_row)


@triton.jit(do_not_specialize=["layer"])
def gate_layer_input(
    gates: tl.tensor,  # [tokens, WIDTH]
    layer_inputs: tl.tensor,  # [tokens, LAYERS, WIDTH]
    layer: tl.tensor,
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    ACTIVATION: tl.constexpr,
    LAYERS: tl.constexpr,
    WIDTH: tl.constexpr,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token."""
    token = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    gate = tl.load(gates + token * WIDTH + columns, in_row, 0.0).to(tl.float32)
    layer_input = tl.load(layer_inputs + (token * LAYERS + layer) * WIDTH + columns, in_row, 0.0)
    store_prepared(out, token, columns, apply_activation(gate, ACTIVATION) * layer_input, OUT_WIDTH, ROTATE)
