"""A gated DeltaNet: a kernel before the delta rule, the rule for a few tokens, and one after.

What passes between them is float32. A row of `projected` is STRIDE wide: queries, keys and values, which are
the CHANNELS of the convolution, and then gates, strengths and time steps.
"""

import triton
import triton.language as tl

from backend.engines.gpu.kernels.convolution import advance_history, convolve_token
from backend.engines.gpu.kernels.rows import apply_activation, inverse_rms, store_prepared

_LENGTH_EPSILON = tl.constexpr(1e-6)


@triton.jit
def _softplus(values: tl.tensor) -> tl.tensor:
    """ln(1 + exp(x)), in a form that cannot overflow."""
    return tl.maximum(values, 0.0) + tl.log(1 + tl.exp(-tl.abs(values)))


@triton.jit(do_not_specialize=["token_count"])
def convolve_heads(
    projected: tl.tensor,
    taps: tl.tuple,
    history: tl.tensor,
    log_decay_rate: tl.tensor,  # [VALUE_HEADS]
    time_step_bias: tl.tensor,  # [VALUE_HEADS]
    qkv: tl.tensor,  # out: [tokens, CHANNELS]
    log_decays: tl.tensor,  # out: [tokens, VALUE_HEADS]
    strengths: tl.tensor,  # out: [tokens, VALUE_HEADS]
    token_count: tl.tensor,
    KEY_HEADS: tl.constexpr,
    KEY_SIZE: tl.constexpr,
    VALUE_HEADS: tl.constexpr,
    VALUE_SIZE: tl.constexpr,
    CHANNELS: tl.constexpr,
    STRIDE: tl.constexpr,
    TOKENS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each TOKENS tokens and each head: those of the queries, the keys, and the values."""
    first_token = tl.program_id(0) * TOKENS
    head = tl.program_id(1)
    value_head = head - 2 * KEY_HEADS
    is_value = value_head >= 0
    first_channel = tl.minimum(head, 2 * KEY_HEADS) * KEY_SIZE + tl.maximum(value_head, 0) * VALUE_SIZE
    channels = first_channel + tl.arange(0, BLOCK)
    in_head = tl.arange(0, BLOCK) < tl.where(is_value, VALUE_SIZE, KEY_SIZE)
    length = tl.where(head < KEY_HEADS, KEY_SIZE**-0.5, 1.0)

    decay_rate = tl.exp(tl.load(log_decay_rate + value_head, is_value, 0.0))
    bias = tl.load(time_step_bias + value_head, is_value, 0.0)
    for token in range(first_token, tl.minimum(first_token + TOKENS, token_count)):
        strength_pointer = projected + (token + 1) * STRIDE - 2 * VALUE_HEADS + value_head
        strength = tl.load(strength_pointer, is_value, 0.0).to(tl.float32)
        time_step = tl.load(strength_pointer + VALUE_HEADS, is_value, 0.0).to(tl.float32)

        convolved = convolve_token((projected,), taps, history, token, channels, in_head, CHANNELS, STRIDE)
        values = apply_activation(convolved, "silu")
        values *= tl.where(is_value, 1.0, length * tl.rsqrt(tl.sum(values * values) + _LENGTH_EPSILON))
        tl.store(qkv + token * CHANNELS + channels, values, in_head)

        offset = token * VALUE_HEADS + value_head
        tl.store(log_decays + offset, -decay_rate * _softplus(time_step + bias), is_value)
        tl.store(strengths + offset, tl.sigmoid(strength), is_value)

    if first_token == 0:
        advance_history(
            (projected,), history, token_count, channels, in_head, len(taps) - 1, CHANNELS, STRIDE
        )


@triton.jit(do_not_specialize=["token_count"])
def advance_by_tokens(
    qkv: tl.tensor,  # [tokens, CHANNELS]
    log_decays: tl.tensor,  # [tokens, VALUE_HEADS]
    strengths: tl.tensor,  # [tokens, VALUE_HEADS]
    state: tl.tensor,  # [VALUE_HEADS, KEY_SIZE, VALUE_SIZE], changed in place
    outputs: tl.tensor,  # out: [tokens, VALUE_HEADS, VALUE_SIZE]
    token_count: tl.tensor,
    KEY_HEADS: tl.constexpr,
    KEY_HEAD_RUN: tl.constexpr,
    KEY_SIZE: tl.constexpr,
    VALUE_HEADS: tl.constexpr,
    VALUE_SIZE: tl.constexpr,
    CHANNELS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """A state's columns do not depend on one another. A program keeps COLUMNS of them in its registers."""
    head = tl.program_id(1)
    rows = tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    in_key = rows < KEY_SIZE
    in_value = columns < VALUE_SIZE
    query_pointers = qkv + head // KEY_HEAD_RUN % KEY_HEADS * KEY_SIZE + rows
    key_pointers = query_pointers + KEY_HEADS * KEY_SIZE
    value_pointers = qkv + 2 * KEY_HEADS * KEY_SIZE + head * VALUE_SIZE + columns
    state_pointers = state + (head * KEY_SIZE + rows) * VALUE_SIZE + columns

    tile = tl.load(state_pointers, in_key & in_value, 0.0)
    for token in range(token_count):
        query = tl.load(query_pointers + token * CHANNELS, in_key, 0.0)
        key = tl.load(key_pointers + token * CHANNELS, in_key, 0.0)
        value = tl.load(value_pointers + token * CHANNELS, in_value, 0.0)
        token_head = token * VALUE_HEADS + head
        strength = tl.load(strengths + token_head)

        tile *= tl.exp(tl.load(log_decays + token_head))
        recalled = tl.sum(key * tile, 0, keep_dims=True)
        tile += key * ((value - recalled) * strength)
        output = tl.sum(query * tile, 0, keep_dims=True)
        tl.store(outputs + token_head * VALUE_SIZE + columns, output, in_value)
    tl.store(state_pointers, tile, in_key & in_value)


@triton.jit
def normalize_and_gate(
    outputs: tl.tensor,  # [tokens, VALUE_HEADS, VALUE_SIZE]
    projected: tl.tensor,
    norm: tl.tensor,  # [VALUE_SIZE]
    epsilon: tl.tensor,
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    VALUE_HEADS: tl.constexpr,
    VALUE_SIZE: tl.constexpr,
    CHANNELS: tl.constexpr,
    STRIDE: tl.constexpr,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    HEADS: tl.constexpr,  # the most that a BLOCK can reach into
    HEAD_BLOCK: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token and BLOCK of columns. Blocks that are rotated need not end with a head."""
    WIDTH: tl.constexpr = VALUE_HEADS * VALUE_SIZE
    token = tl.program_id(0)
    first_column = tl.program_id(1) * BLOCK
    columns = first_column + tl.arange(0, BLOCK)
    in_row = columns < WIDTH
    values = tl.load(outputs + token * WIDTH + columns, in_row, 0.0)
    gates = tl.load(projected + token * STRIDE + CHANNELS + columns, in_row, 0.0).to(tl.float32)
    norm_weights = tl.load(norm + columns % VALUE_SIZE)

    heads = first_column // VALUE_SIZE + tl.arange(0, HEADS)[:, None]
    head_columns = tl.arange(0, HEAD_BLOCK)[None, :]
    in_heads = (heads < VALUE_HEADS) & (head_columns < VALUE_SIZE)
    whole_heads = tl.load(outputs + token * WIDTH + heads * VALUE_SIZE + head_columns, in_heads, 0.0)
    is_own_head = heads == (columns // VALUE_SIZE)[None, :]
    factors = tl.sum(tl.where(is_own_head, inverse_rms(whole_heads, epsilon, VALUE_SIZE), 0.0), 0)

    gated = values * factors * norm_weights * apply_activation(gates, "silu")
    store_prepared(out, token, columns, gated, OUT_WIDTH, ROTATE)
