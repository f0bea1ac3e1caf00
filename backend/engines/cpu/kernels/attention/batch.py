"""A batch of rows: its queries, and its way through one page."""

from typing import Any, NamedTuple

import numpy as np

from backend.engines.cpu.kernels.attention.softmax import (
    LOG2_OF_E,
    largest_score,
    mask_scores,
    partial_sum_size,
    peak_start,
    round_weights,
    scale_scores,
    scores_to_weights,
    total_start,
)
from backend.engines.cpu.kernels.attention.tile import multiply_cached, prefetch_scales
from backend.engines.cpu.kernels.compiler import inlined, kernel
from backend.engines.cpu.kernels.pages import (
    LENGTH_OF_WEIGHTS,
    PAGE,
    parts_of,
    round_query_or_key,
    whole_pairs,
)
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int16s
from backend.engines.cpu.kernels.records import Address, AttentionRecord, NormRecord, Step
from backend.engines.cpu.kernels.stages import result_of
from backend.engines.cpu.kernels.vectors import f32, rms_norm, tanh
from backend.weights.panels import LANES, whole_panels

BATCH_ROWS = 24  # whole tiles, and few enough that their scores stay in the first-level cache
_DEEPEST_STACK = 21  # `attend` needs one more for each doubling of the pages, and this is for 2^27 tokens
_SMALLEST_SQUARES = 1e-36  # so that weights of zero are not divided by zero


class Batch(NamedTuple):
    """The rows of a task, and its working memory."""

    first_row: int
    rows: int
    first_position: int
    last_position: int  # the last that any of its rows sees
    queries: Pointer  # int16 [row][head size, in whole pairs]
    query_scales: Pointer  # [row]
    scores: Pointer  # [row][slot of a page]; the weights take their place
    weight_scales: Pointer  # [row]
    stack: Pointer  # [depth][row], of partial sums that are still to be joined


def attention_scratch_size(head_size: int) -> int:
    """In floats, for `batch_in`."""
    row_size = PAGE + whole_panels(head_size) + _DEEPEST_STACK * partial_sum_size(head_size)
    return BATCH_ROWS * row_size + 2 * whole_panels(BATCH_ROWS)


@kernel
def _last_position_seen(step: Step, attention: AttentionRecord, token: int) -> Any:
    looks_ahead = step.looks_ahead_in_window if attention.window else step.looks_ahead_in_full
    return step.position + (step.tokens - 1 if looks_ahead else token)


@kernel
def batch_in(scratch: Pointer, step: Step, attention: AttentionRecord, first_row: int) -> Batch:
    group = attention.heads // attention.kv_heads
    rows = min(BATCH_ROWS, step.tokens * group - first_row)
    first_position = step.position + first_row // group
    last_position = _last_position_seen(step, attention, (first_row + rows - 1) // group)

    scores = scratch
    query_scales = at(scores, BATCH_ROWS * PAGE)
    weight_scales = at(query_scales, whole_panels(BATCH_ROWS))
    queries = at(weight_scales, whole_panels(BATCH_ROWS))
    stack = at(queries, BATCH_ROWS * whole_panels(attention.head_size))
    return Batch(
        first_row,
        rows,
        first_position,
        last_position,
        int16s(queries),
        query_scales,
        scores,
        weight_scales,
        stack,
    )


@kernel
def normalize_and_rotate(
    step: Step, attention: AttentionRecord, vector: Pointer, norm: NormRecord, token: int
) -> None:
    """Applies the head norm and RoPE to a query or a key, in place."""
    if norm.weights:
        rms_norm(vector, attention.head_size, norm)
    pairs = attention.rope_pairs
    cosines = at(floats(step.rope_table), 2 * token * step.rope_table_pairs + attention.rope_start)
    sines = at(cosines, step.rope_table_pairs)
    seconds = at(vector, pairs)
    for i in range(pairs):
        first = vector[i]
        second = seconds[i]
        cosine = cosines[i]
        sine = sines[i]
        vector[i] = first * cosine - second * sine
        seconds[i] = second * cosine + first * sine


@kernel
def prepare_queries(step: Step, attention: AttentionRecord, kv_head: int, batch: Batch) -> None:
    """Other tasks may read the same queries, so it works on a copy of each."""
    head_size = attention.head_size
    group = attention.heads // attention.kv_heads
    copy = batch.stack
    for row in range(batch.rows):
        token, member = divmod(batch.first_row + row, group)
        query = at(result_of(step, token), (kv_head * group + member) * head_size)
        for i in range(head_size):
            copy[i] = query[i]
        normalize_and_rotate(step, attention, copy, attention.query_norm, token)

        scale = attention.scale * f32(LOG2_OF_E)
        if attention.growth_period:
            periods = (step.position + token) // attention.growth_period
            scale *= f32(1) + attention.growth_rate * np.log(f32(1 + periods))
        rounded = at(batch.queries, row * whole_pairs(head_size))
        batch.query_scales[row] = scale * round_query_or_key(copy, head_size, rounded)


@kernel
def _cap_scores(scores: Pointer, cap: Any) -> None:
    for slot in range(PAGE):
        scores[slot] = cap * tanh(scores[slot] / cap)


@kernel
def _weigh_page(
    step: Step,
    attention: AttentionRecord,
    batch: Batch,
    page: int,
    block: Address,
    next_block: Address,
    sums: Pointer,
) -> None:
    """Turns the batch's scores into int16 weights, and writes each row's peak and total weight to `sums`.

    It makes several short loops over the rows, so that the processor can work on a few rows at once.
    The prefetches between them keep the memory busy.
    """
    head_size = attention.head_size
    sum_size = partial_sum_size(head_size)
    _, _, key_scales, value_scales = parts_of(block, head_size)
    _, _, next_key_scales, next_value_scales = parts_of(next_block, head_size)
    peaks = at(sums, peak_start(head_size))
    totals = at(sums, total_start(head_size))

    page_start = page * PAGE
    hides_the_end = batch.first_position < page_start + PAGE - 1
    hides_the_start = 0 < attention.window <= batch.last_position - page_start
    for row in range(batch.rows):
        scores = at(batch.scores, row * PAGE)
        scale_scores(scores, key_scales)
        if attention.score_cap > 0:
            _cap_scores(scores, attention.score_cap * f32(LOG2_OF_E))
        if hides_the_end or hides_the_start:
            token = (batch.first_row + row) // (attention.heads // attention.kv_heads)
            window_start = step.position + token + 1 - attention.window - page_start
            stop = _last_position_seen(step, attention, token) + 1 - page_start
            mask_scores(scores, max(0, window_start) if attention.window else 0, stop)
        peaks[row * sum_size] = np.ceil(largest_score(scores))

    prefetch_scales(next_key_scales)
    for row in range(batch.rows):
        scores = at(batch.scores, row * PAGE)
        total = at(totals, row * sum_size)
        squares = scores_to_weights(scores, peaks[row * sum_size], value_scales, total)
        batch.weight_scales[row] = np.sqrt(squares + f32(_SMALLEST_SQUARES)) / f32(LENGTH_OF_WEIGHTS)

    prefetch_scales(next_value_scales)
    for row in range(batch.rows):
        round_weights(at(batch.scores, row * PAGE), f32(1) / batch.weight_scales[row])


@inlined
def attend_to_page(
    step: Step,
    attention: AttentionRecord,
    batch: Batch,
    page: int,
    block: Address,
    next_block: Address,
    sums: Pointer,
) -> None:
    """Writes a partial sum for each row. Meanwhile it prefetches the keys and scales of `next_block`."""
    head_size = attention.head_size
    keys, values, _, _ = parts_of(block, head_size)
    used_slots = min(PAGE, batch.last_position + 1 - page * PAGE)

    slots = np.intp(PAGE)  # for a bare constant, Numba would compile another copy of the product
    key_size = whole_pairs(head_size)
    multiply_cached(
        batch.rows,
        whole_panels(used_slots) // LANES,
        keys,
        key_size * LANES,
        batch.queries,
        key_size,
        batch.query_scales,
        key_size,
        batch.scores,
        slots,
        values,
    )
    _weigh_page(step, attention, batch, page, block, next_block, sums)
    multiply_cached(
        batch.rows,
        whole_panels(head_size) // LANES,
        values,
        slots * LANES,
        int16s(batch.scores),
        2 * slots,
        batch.weight_scales,
        used_slots,
        sums,
        partial_sum_size(head_size),
        int16s(next_block),
    )
