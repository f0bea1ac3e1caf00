"""Attention over a cache [length, 2, KEY_HEADS, SIZE]. GROUP query heads share each key head."""

import triton
import triton.language as tl

from backend.engines.gpu.kernels.rows import inverse_rms, store_prepared


@triton.jit
def _head_norm(
    query_norm: tl.tensor, key_norm: tl.tensor, is_query: tl.tensor, places: tl.tensor
) -> tl.tensor:
    return tl.where(is_query, tl.load(query_norm + places), tl.load(key_norm + places))


@triton.jit
def store(
    projected: tl.tensor,
    positions: tl.tensor,
    turns: tl.tensor,
    query_norm: tl.tensor,
    key_norm: tl.tensor,
    queries: tl.tensor,
    cache: tl.tensor,
    epsilon: tl.tensor,
    HALF: tl.constexpr,
    ROWS: tl.constexpr,
    KEY_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """A program's rows are one group's queries, then its key, then its value."""
    token = tl.program_id(0)
    key_head = tl.program_id(1)
    rows = tl.arange(0, ROWS)[:, None]
    columns = tl.arange(0, BLOCK)[None, :]
    is_query = rows < GROUP
    inside = (rows < GROUP + 2) & (columns < SIZE)
    heads = tl.where(is_query, key_head * GROUP + rows, rows * KEY_HEADS + key_head)
    source = projected + (token * KEY_HEADS * (GROUP + 2) + heads) * SIZE
    # RoPE mixes each column with the one HALF away.
    partners = tl.where(columns < HALF, columns + HALF, columns - HALF)
    loaded = tl.load(source + columns, inside, 0.0).to(tl.float32)
    values = loaded
    others = tl.load(source + partners, inside, 0.0).to(tl.float32)
    if query_norm is not None:
        factor = inverse_rms(loaded, epsilon, SIZE)
        values *= factor * _head_norm(query_norm, key_norm, is_query, tl.minimum(columns, SIZE - 1))
        others *= factor * _head_norm(query_norm, key_norm, is_query, tl.minimum(partners, SIZE - 1))
    if turns is not None:
        angles = turns + token * 2 * HALF + tl.minimum(columns, partners)
        cosines = tl.load(angles, columns < 2 * HALF, 1.0)
        sines = tl.load(angles + HALF, columns < 2 * HALF, 0.0)
        values = values * cosines + others * tl.where(columns < HALF, -sines, sines)
    values = tl.where(rows > GROUP, loaded, values)
    tl.store(queries + (token * KEY_HEADS * GROUP + heads) * SIZE + columns, values, inside & is_query)
    slots = (tl.load(positions + token) * 2 + rows - GROUP) * KEY_HEADS + key_head
    tl.store(cache + slots * SIZE + columns, values, inside & (rows >= GROUP))


@triton.jit(do_not_specialize=["tokens"])
def attend(
    queries: tl.tensor,
    positions: tl.tensor,
    cache: tl.tensor,
    mixed: tl.tensor,
    log_totals: tl.tensor,
    tokens: tl.tensor,
    scale: tl.tensor,
    CAP: tl.constexpr,
    WINDOW: tl.constexpr,
    SPLITS: tl.constexpr,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    KEY_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Softmax in one pass over this split's share of the keys in use. A row is one head of one token."""
    key_head = tl.program_id(1)
    split = tl.program_id(2)
    wanted = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.arange(0, BLOCK)[None, :]
    rows = tl.minimum(wanted, tokens * GROUP - 1)
    heads = (rows // GROUP * KEY_HEADS + key_head) * GROUP + rows % GROUP
    asking = tl.load(queries + heads[:, None] * SIZE + columns, columns < SIZE, 0.0)
    own = tl.load(positions + rows // GROUP).to(tl.int32)

    end = tl.max(own) + 1
    start = tl.maximum(tl.min(own) + 1 - WINDOW, 0) if WINDOW else 0
    share = tl.cdiv(end - start, SPLITS * KEYS) * KEYS
    start += split * share
    end = tl.minimum(end, start + share)

    # A finite floor keeps a row that sees no key in this split from giving NaN.
    peak = tl.full((ROWS,), -1e30, tl.float32)
    total = tl.zeros((ROWS,), tl.float32)
    sums = tl.zeros((ROWS, BLOCK), tl.float32)
    for first in range(start, end, KEYS):
        seen = first + tl.arange(0, KEYS)
        places = cache + (seen.to(tl.int64)[:, None] * 2 * KEY_HEADS + key_head) * SIZE + columns
        inside = (seen[:, None] < end) & (columns < SIZE)
        scores = tl.dot(asking, tl.trans(tl.load(places, inside, 0.0))) * scale
        if CAP > 0:
            scores = CAP * (2 * tl.sigmoid(scores * (2 / CAP)) - 1)
        ages = own[:, None] - seen[None, :]
        visible = (ages >= 0) & (ages < WINDOW) if WINDOW else ages >= 0
        scores = tl.where(visible, scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - new_peak[:, None])
        shrink = tl.exp(peak - new_peak)
        values = tl.load(places + KEY_HEADS * SIZE, inside, 0.0)
        sums = tl.dot(weights.to(values.dtype), values, sums * shrink[:, None])
        peak = new_peak
        total = total * shrink + tl.sum(weights, 1)

    total = tl.where(total == 0, 1.0, total)
    slots = heads * SPLITS + split
    is_real = wanted == rows
    tl.store(log_totals + slots, peak + tl.log(total), is_real)
    tl.store(
        mixed + slots[:, None] * SIZE + columns, sums / total[:, None], is_real[:, None] & (columns < SIZE)
    )


@triton.jit
def merge(
    mixed: tl.tensor,
    log_totals: tl.tensor,
    out: tl.tensor,
    HEADS: tl.constexpr,
    SIZE: tl.constexpr,
    SPLITS: tl.constexpr,
    ROTATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Weighs the splits of `attend` by their share of the softmax."""
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    slots = (tl.program_id(0) * HEADS + columns // SIZE)[None, :] * SPLITS + tl.arange(0, SPLITS)[:, None]
    inside = (columns < HEADS * SIZE)[None, :]
    logs = tl.load(log_totals + slots, inside, 0.0)
    weights = tl.exp(logs - tl.max(logs, 0, keep_dims=True))
    values = tl.load(mixed + slots * SIZE + (columns % SIZE)[None, :], inside, 0.0)
    store_prepared(out, tl.sum(values * weights, 0) / tl.sum(weights, 0), columns, HEADS * SIZE, ROTATE)
