"""Kernels that fill a layer's cache and attend over it.

A cache is [slot, key or value, KV_HEADS, HEAD_SIZE]. Each key head serves a GROUP of query heads.

The cache of a layer with a WINDOW is a ring: position p lies in slot p % `slot_count`. Others never wrap.
"""

import triton
import triton.language as tl

from backend.engines.gpu.kernels.rows import inverse_rms, store_prepared

# Lower than any score, yet finite. With -inf, a row that sees no key would compute -inf - -inf, which is NaN.
_LOWEST_SCORE = tl.constexpr(-1e30)


@triton.jit
def _norm_factors(
    heads: tl.tensor,
    is_normalized: tl.tensor,
    norm: tl.tensor,
    epsilon: tl.tensor,
    columns: tl.tensor,
    HEAD_SIZE: tl.constexpr,
) -> tl.tensor:
    """What an RMS norm multiplies these columns of each head by. It is 1 for the heads that it leaves out."""
    norm_weights = tl.load(norm + tl.minimum(columns, HEAD_SIZE - 1))
    return tl.where(is_normalized, inverse_rms(heads, epsilon, HEAD_SIZE) * norm_weights, 1.0)


@triton.jit(do_not_specialize=["slot_count"])
def store_keys_and_values(
    qkv: tl.tensor,  # [tokens, QKV_WIDTH]: query heads, then any key heads, value heads and gates
    positions: tl.tensor,  # [tokens]
    rope_table: tl.tensor,  # [tokens, cosines or sines, ROPE_PAIRS], or None
    query_norm: tl.tensor,  # [HEAD_SIZE], or None
    query_epsilon: tl.tensor,
    key_norm: tl.tensor,  # [HEAD_SIZE], or None
    key_epsilon: tl.tensor,
    value_norm: tl.tensor,  # [HEAD_SIZE], or None
    value_epsilon: tl.tensor,
    queries: tl.tensor,  # out: [tokens, query heads, HEAD_SIZE]
    cache: tl.tensor,  # or None, if there are only queries
    slot_count: tl.tensor,
    QKV_WIDTH: tl.constexpr,
    WINDOW: tl.constexpr,  # 0 for none
    GROWTH_RATE: tl.constexpr,
    GROWTH_PERIOD: tl.constexpr,  # 0 for no growth
    ROPE_PAIRS: tl.constexpr,
    ROWS: tl.constexpr,
    KV_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program for each token and key head. Its rows are the group's queries, the key, and the value."""
    token = tl.program_id(0)
    kv_head = tl.program_id(1)
    rows = tl.arange(0, ROWS)[:, None]
    columns = tl.arange(0, BLOCK)[None, :]
    is_query = rows < GROUP
    is_key = rows == GROUP
    is_value = rows == GROUP + 1
    in_tile = (rows < (GROUP if cache is None else GROUP + 2)) & (columns < HEAD_SIZE)
    position = tl.load(positions + token).to(tl.int32)

    head_indices = tl.where(is_query, kv_head * GROUP + rows, rows * KV_HEADS + kv_head)
    head_pointers = qkv + token * QKV_WIDTH + head_indices * HEAD_SIZE
    projected = tl.load(head_pointers + columns, in_tile, 0.0).to(tl.float32)
    # RoPE mixes each column with its partner, so the heads are loaded a second time, in the partners' order.
    partner_columns = tl.where(columns < ROPE_PAIRS, columns + ROPE_PAIRS, columns - ROPE_PAIRS)
    partners = tl.load(head_pointers + partner_columns, in_tile, 0.0).to(tl.float32)

    heads = projected
    if query_norm is not None:
        heads *= _norm_factors(projected, is_query, query_norm, query_epsilon, columns, HEAD_SIZE)
        partners *= _norm_factors(projected, is_query, query_norm, query_epsilon, partner_columns, HEAD_SIZE)
    if key_norm is not None:
        heads *= _norm_factors(projected, is_key, key_norm, key_epsilon, columns, HEAD_SIZE)
        partners *= _norm_factors(projected, is_key, key_norm, key_epsilon, partner_columns, HEAD_SIZE)
    if rope_table is not None:
        is_rotated = columns < 2 * ROPE_PAIRS
        cosine_pointers = rope_table + token * 2 * ROPE_PAIRS + tl.minimum(columns, partner_columns)
        cosines = tl.load(cosine_pointers, is_rotated, 1.0)
        sines = tl.load(cosine_pointers + ROPE_PAIRS, is_rotated, 0.0)
        heads = heads * cosines + partners * tl.where(columns < ROPE_PAIRS, -sines, sines)
    heads = tl.where(is_value, projected, heads)  # values have no position encoding
    if value_norm is not None:
        heads *= _norm_factors(projected, is_value, value_norm, value_epsilon, columns, HEAD_SIZE)
    if GROWTH_PERIOD:
        growth = 1 + GROWTH_RATE * tl.log(1 + (position // GROWTH_PERIOD).to(tl.float32))
        heads *= tl.where(is_query, growth, 1.0)

    query_rows = token * KV_HEADS * GROUP + head_indices
    tl.store(queries + query_rows * HEAD_SIZE + columns, heads, in_tile & is_query)
    if cache is not None:
        slot = position % slot_count if WINDOW else position
        key_or_value = rows - GROUP
        cache_rows = (slot.to(tl.int64) * 2 + key_or_value) * KV_HEADS + kv_head
        tl.store(cache + cache_rows * HEAD_SIZE + columns, heads, in_tile & (rows >= GROUP))


@triton.jit(do_not_specialize=["token_count", "slot_count"])
def attend(
    queries: tl.tensor,  # [tokens, query heads, HEAD_SIZE]
    positions: tl.tensor,  # [tokens]
    cache: tl.tensor,
    split_outputs: tl.tensor,  # out: [tokens, query heads, SPLITS, HEAD_SIZE]
    log_sum_exps: tl.tensor,  # out: [tokens, query heads, SPLITS]
    token_count: tl.tensor,
    slot_count: tl.tensor,
    scale: tl.tensor,
    SCORE_CAP: tl.constexpr,  # 0 for none
    WINDOW: tl.constexpr,  # 0 for none
    SPLITS: tl.constexpr,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,  # how many are scored in each round of the loop
    KV_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Flash attention. A program takes ROWS queries of one key head, and one of SPLITS runs of its keys.

    A row is one head of one token. The length in use comes from `positions`, which is on the device, so a
    captured launch is right at every length.
    """
    kv_head = tl.program_id(1)
    split = tl.program_id(2)
    tile_rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.arange(0, BLOCK)[None, :]
    in_head = columns < HEAD_SIZE
    # Rows past the last repeat it, so that they need no mask until the results are stored.
    rows = tl.minimum(tile_rows, token_count * GROUP - 1)
    tokens = rows // GROUP
    query_rows = (tokens * KV_HEADS + kv_head) * GROUP + rows % GROUP
    query_tile = tl.load(queries + query_rows[:, None] * HEAD_SIZE + columns, in_head, 0.0)
    query_positions = tl.load(positions + tokens).to(tl.int32)

    # The positions that any of these queries can see, and then this split's run of them.
    end = tl.max(query_positions) + 1
    start = tl.maximum(tl.min(query_positions) + 1 - WINDOW, 0) if WINDOW else 0
    split_length = tl.cdiv(end - start, SPLITS * KEYS) * KEYS
    start += split * split_length
    end = tl.minimum(end, start + split_length)

    # An online softmax: both sums are of exp(score - max_score), and are rescaled when that maximum rises.
    max_score = tl.full((ROWS,), _LOWEST_SCORE, tl.float32)
    sum_exp = tl.zeros((ROWS,), tl.float32)
    weighted_values = tl.zeros((ROWS, BLOCK), tl.float32)
    for first_key in range(start, end, KEYS):
        key_positions = first_key + tl.arange(0, KEYS)
        slots = key_positions
        if WINDOW:  # the keys in use go round the ring at most once, so one division serves them all
            slots = first_key % slot_count + tl.arange(0, KEYS)
            slots = tl.where(slots < slot_count, slots, slots - slot_count)
        cache_rows = slots.to(tl.int64)[:, None] * 2 * KV_HEADS + kv_head
        key_pointers = cache + cache_rows * HEAD_SIZE + columns
        in_use = (key_positions[:, None] < end) & in_head
        keys = tl.load(key_pointers, in_use, 0.0)  # [KEYS, BLOCK]

        scores = tl.dot(query_tile, tl.trans(keys)) * scale  # [ROWS, KEYS]
        if SCORE_CAP > 0:
            scores = SCORE_CAP * (2 * tl.sigmoid(scores * (2 / SCORE_CAP)) - 1)  # tanh(x) = 2 sigmoid(2x) - 1
        distances = query_positions[:, None] - key_positions[None, :]
        is_visible = distances >= 0
        if WINDOW:
            is_visible &= distances < WINDOW
        scores = tl.where(is_visible, scores, float("-inf"))

        new_max_score = tl.maximum(max_score, tl.max(scores, 1))
        exps = tl.exp(scores - new_max_score[:, None])
        rescale = tl.exp(max_score - new_max_score)
        values = tl.load(key_pointers + KV_HEADS * HEAD_SIZE, in_use, 0.0)
        weighted_values = tl.dot(exps.to(values.dtype), values, weighted_values * rescale[:, None])
        max_score = new_max_score
        sum_exp = sum_exp * rescale + tl.sum(exps, 1)

    sum_exp = tl.where(sum_exp == 0, 1.0, sum_exp)  # a split can be left without keys
    out_rows = query_rows * SPLITS + split
    is_real_row = tile_rows == rows
    tl.store(log_sum_exps + out_rows, max_score + tl.log(sum_exp), is_real_row)
    out_pointers = split_outputs + out_rows[:, None] * HEAD_SIZE + columns
    tl.store(out_pointers, weighted_values / sum_exp[:, None], is_real_row[:, None] & in_head)


@triton.jit
def merge_splits(
    split_outputs: tl.tensor,  # [tokens, HEADS, SPLITS, HEAD_SIZE]
    log_sum_exps: tl.tensor,  # [tokens, HEADS, SPLITS]
    sinks: tl.tensor,  # [HEADS], or None
    qkv: tl.tensor,  # [tokens, QKV_WIDTH], whose last columns are the output gates; or None
    out: tl.tensor,  # [tokens, OUT_WIDTH]
    QKV_WIDTH: tl.constexpr,
    HEADS: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    SPLITS: tl.constexpr,
    OUT_WIDTH: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Weighs each split by its share of the softmax. One program for each token and BLOCK of columns."""
    token = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    in_row = columns < HEADS * HEAD_SIZE
    heads = columns // HEAD_SIZE
    split_rows = (token * HEADS + heads[None, :]) * SPLITS + tl.arange(0, SPLITS)[:, None]  # [SPLITS, BLOCK]

    log_shares = tl.load(log_sum_exps + split_rows, in_row[None, :], 0.0)
    max_log_share = tl.max(log_shares, 0)
    shares = tl.exp(log_shares - max_log_share[None, :])
    total = tl.sum(shares, 0)
    if sinks is not None:
        total += tl.exp(tl.load(sinks + heads, in_row, 0.0) - max_log_share)

    output_pointers = split_outputs + split_rows * HEAD_SIZE + (columns % HEAD_SIZE)[None, :]
    merged = tl.sum(tl.load(output_pointers, in_row[None, :], 0.0) * shares, 0) / total
    if qkv is not None:
        gates = qkv + (token + 1) * QKV_WIDTH - HEADS * HEAD_SIZE
        merged *= tl.sigmoid(tl.load(gates + columns, in_row, 0.0).to(tl.float32))
    store_prepared(out, token, columns, merged, OUT_WIDTH, ROTATE)
