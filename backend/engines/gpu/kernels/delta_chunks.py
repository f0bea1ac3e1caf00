"""The delta rule for a prompt: a CHUNK of tokens at a time, on tensor cores.

Let S be the state before a chunk, and kept[i, j] the decay from after token j to after token i, with kept[i]
that from the chunk's start. Token i adds outer(key[i], correction[i]) to the state, where

    correction[i] = strength[i] * (surprise[i] - sum over j < i of kept[i, j] key[i]·key[j] correction[j])
    surprise[i]   = value[i] - kept[i] key[i] @ S
    output[i]     = kept[i] query[i] @ S + sum over j <= i of kept[i, j] query[i]·key[j] correction[j]

The first is a triangular system, whose solution is `solver @ surprises`. The sum in the last is
`reader @ corrections`. Neither matrix depends on S, so those of all chunks are made at once.

The tensors are as in `delta_rule`. Tokens past the last are zeros, and so leave the state as it is.
"""

import triton
import triton.language as tl

# A decay of exp(-30) leaves nothing. Stronger ones would swamp the weak ones in a running sum of logarithms.
_LOWEST_LOG_DECAY = tl.constexpr(-30.0)


@triton.jit
def _invert(lower: tl.tensor, CHUNK: tl.constexpr, ROUNDS: tl.constexpr) -> tl.tensor:
    """The inverse of the identity plus what lies below the diagonal.

    Each round joins the inverses of two neighbouring blocks on the diagonal into that of one twice as large.
    """
    rows = tl.arange(0, CHUNK)[:, None]
    columns = tl.arange(0, CHUNK)[None, :]
    inverse = tl.where(rows == columns, 1.0, 0.0)
    for bit in tl.static_range(ROUNDS):
        joins_blocks = (rows > columns) & ((rows ^ columns) >> bit == 1)
        links = tl.where(joins_blocks, lower, 0.0)
        inverse -= links if bit == 0 else tl.dot(tl.dot(inverse, links), inverse)
    return inverse


@triton.jit(do_not_specialize=["token_count"])
def relate_tokens(
    qkv: tl.tensor,
    log_decays: tl.tensor,
    strengths: tl.tensor,
    solvers: tl.tensor,  # out: [chunks, VALUE_HEADS, CHUNK, CHUNK]
    readers: tl.tensor,  # out: [chunks, VALUE_HEADS, CHUNK, CHUNK]
    log_kept: tl.tensor,  # out: [chunks, VALUE_HEADS, CHUNK], from the chunk's start
    token_count: tl.tensor,
    KEY_HEADS: tl.constexpr,
    KEY_HEAD_RUN: tl.constexpr,
    KEY_SIZE: tl.constexpr,
    VALUE_HEADS: tl.constexpr,
    VALUE_SIZE: tl.constexpr,
    CHANNELS: tl.constexpr,
    CHUNK: tl.constexpr,
    LOG2_CHUNK: tl.constexpr,
    KEY_BLOCK: tl.constexpr,
) -> None:
    """One program for each chunk and value head."""
    chunk = tl.program_id(0)
    head = tl.program_id(1)
    places = tl.arange(0, CHUNK)
    tokens = chunk * CHUNK + places
    is_real = tokens < token_count
    key_columns = tl.arange(0, KEY_BLOCK)[None, :]
    in_keys = is_real[:, None] & (key_columns < KEY_SIZE)
    key_head = head // KEY_HEAD_RUN % KEY_HEADS
    query_pointers = qkv + tokens[:, None] * CHANNELS + key_head * KEY_SIZE + key_columns
    queries = tl.load(query_pointers, in_keys, 0.0)
    keys = tl.load(query_pointers + KEY_HEADS * KEY_SIZE, in_keys, 0.0)
    token_strengths = tl.load(strengths + tokens * VALUE_HEADS + head, is_real, 0.0)
    token_log_decays = tl.load(log_decays + tokens * VALUE_HEADS + head, is_real, 0.0)

    logs = tl.cumsum(tl.maximum(token_log_decays, _LOWEST_LOG_DECAY), 0)
    is_causal = places[:, None] >= places[None, :]
    kept = tl.exp(tl.where(is_causal, logs[:, None] - logs[None, :], float("-inf")))
    overlaps = token_strengths[:, None] * kept * tl.dot(keys, tl.trans(keys))

    rows = (chunk * VALUE_HEADS + head) * CHUNK + places
    offsets = rows[:, None] * CHUNK + places[None, :]
    tl.store(log_kept + rows, logs)
    tl.store(readers + offsets, kept * tl.dot(queries, tl.trans(keys)))
    tl.store(solvers + offsets, _invert(overlaps, CHUNK, LOG2_CHUNK) * token_strengths[None, :])


@triton.jit(do_not_specialize=["token_count"])
def advance_by_chunks(
    qkv: tl.tensor,
    solvers: tl.tensor,
    readers: tl.tensor,
    log_kept: tl.tensor,
    state: tl.tensor,  # changed in place
    outputs: tl.tensor,  # out
    token_count: tl.tensor,
    KEY_HEADS: tl.constexpr,
    KEY_HEAD_RUN: tl.constexpr,
    KEY_SIZE: tl.constexpr,
    VALUE_HEADS: tl.constexpr,
    VALUE_SIZE: tl.constexpr,
    CHANNELS: tl.constexpr,
    CHUNK: tl.constexpr,
    KEY_BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """A program keeps COLUMNS of one head's state in its registers, through all chunks."""
    head = tl.program_id(1)
    places = tl.arange(0, CHUNK)
    key_columns = tl.arange(0, KEY_BLOCK)
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    in_key = key_columns < KEY_SIZE
    in_value = columns < VALUE_SIZE
    query_pointers = qkv + head // KEY_HEAD_RUN % KEY_HEADS * KEY_SIZE + key_columns[None, :]
    key_pointers = query_pointers + KEY_HEADS * KEY_SIZE
    value_pointers = qkv + 2 * KEY_HEADS * KEY_SIZE + head * VALUE_SIZE + columns
    state_pointers = state + (head * KEY_SIZE + key_columns[:, None]) * VALUE_SIZE + columns

    tile = tl.load(state_pointers, in_key[:, None] & in_value, 0.0)
    for chunk in range(tl.cdiv(token_count, CHUNK)):
        tokens = chunk * CHUNK + places[:, None]
        is_real = tokens < token_count
        queries = tl.load(query_pointers + tokens * CHANNELS, is_real & in_key[None, :], 0.0)
        keys = tl.load(key_pointers + tokens * CHANNELS, is_real & in_key[None, :], 0.0)
        values = tl.load(value_pointers + tokens * CHANNELS, is_real & in_value, 0.0)
        first_row = (chunk * VALUE_HEADS + head) * CHUNK
        offsets = (first_row + places[:, None]) * CHUNK + places[None, :]
        logs = tl.load(log_kept + first_row + places)[:, None]
        last_log = tl.load(log_kept + first_row + CHUNK - 1)

        surprises = values - tl.exp(logs) * tl.dot(keys, tile)
        corrections = tl.dot(tl.load(solvers + offsets), surprises)
        output = tl.dot(tl.load(readers + offsets), corrections, tl.exp(logs) * tl.dot(queries, tile))
        tl.store(outputs + (tokens * VALUE_HEADS + head) * VALUE_SIZE + columns, output, is_real & in_value)
        tile = tl.dot(tl.trans(keys), corrections * tl.exp(last_log - logs), tile * tl.exp(last_log))
    tl.store(state_pointers, tile, in_key[:, None] & in_value)
