"""Attention over the paged cache, in three stages: store, attend and merge.

The query heads that share a key-value head are a *group*. Their queries are gathered as *rows*, token by
token, so that one pass over that head's keys serves them all. A task takes a *batch* of rows through the
pages with a running softmax, as FlashAttention does.

A single token has too few rows to keep every thread busy. Its pages are then divided into *splits*, with a
task for each. So a task leaves a *partial sum* for each row, and the merge stage joins them. The buffer is
[split][key-value head][row], and a partial sum is:

    the weighted values    float32 [head size, in whole panels]
    the largest score      to which the weights are relative
    the total weight       and padding to a whole panel
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.activation import sigmoid
from backend.engines.cpu.kernels.compiler import inlined, kernel, shared
from backend.engines.cpu.kernels.formats.dispatch import prepare_input
from backend.engines.cpu.kernels.pages import PAGE, head_block, store
from backend.engines.cpu.kernels.pointers import Pointer, at, floats
from backend.engines.cpu.kernels.records import AttentionRecord, NormRecord, Stage, Step
from backend.engines.cpu.kernels.stages import result_of
from backend.engines.cpu.kernels.tile import int16_panels
from backend.engines.cpu.kernels.vectors import exp, f32, largest, rms_norm, tanh
from backend.weights.panels import LANES, whole_panels

_BATCH_ROWS = 36  # whole tiles, and few enough that their scores stay in the processor's cache
_TASKS_PER_THREAD = 4
_NO_SCORE = -1e30
# A weight is at least e^-40 of the largest, which keeps its products out of the slow denormal range.
_LOWEST_RELATIVE_SCORE = -40


@shared
def partial_sum_size(head_size: int) -> int:
    return whole_panels(head_size) + LANES


def attention_scratch_size(head_size: int) -> int:
    """For each row of a batch, a page's scores and its weighted values."""
    return _BATCH_ROWS * (PAGE + whole_panels(head_size))


@shared
def _count_batches(rows: int) -> int:
    return (rows + _BATCH_ROWS - 1) // _BATCH_ROWS


@shared
def most_splits(tokens: int, heads: int, kv_heads: int, threads: int) -> int:
    """As many as give every thread a few tasks."""
    unsplit_tasks = kv_heads * _count_batches(tokens * (heads // kv_heads))
    return (_TASKS_PER_THREAD * threads + unsplit_tasks - 1) // unsplit_tasks


@kernel
def _count_splits(step: Step, attention: AttentionRecord) -> int:
    pages = step.position // PAGE + 1
    return min(most_splits(step.tokens, attention.heads, attention.kv_heads, step.threads.size), pages)


@kernel
def _normalize_and_rotate(
    step: Step, attention: AttentionRecord, vector: Pointer, norm: NormRecord, token: int
) -> None:
    """Applies the head norm and RoPE to a query or a key, in place."""
    if norm.weights:
        rms_norm(vector, attention.head_size, norm)
    pairs = attention.rope_pairs
    cosines = at(floats(step.rope_table), 2 * token * step.rope_table_pairs + attention.rope_start)
    sines = at(cosines, step.rope_table_pairs)
    for i in range(pairs):
        first = vector[i]
        second = vector[pairs + i]
        cosine = cosines[i]
        sine = sines[i]
        vector[i] = first * cosine - second * sine
        vector[pairs + i] = second * cosine + first * sine


@kernel
def store_keys_and_values(step: Step, attention: AttentionRecord, task: int, first_token: int) -> None:
    """For one token and key-value head: gathers the group's queries, and caches the key and the value."""
    token = first_token + task // attention.kv_heads
    position = step.position + token
    kv_head = task % attention.kv_heads
    head_size = attention.head_size
    group = attention.heads // attention.kv_heads
    result = result_of(step, token)

    scale = attention.scale
    if attention.growth_period:
        scale *= f32(1) + attention.growth_rate * np.log(f32(1 + position // attention.growth_period))

    first_row = (kv_head * step.tokens + token) * group
    for member in range(group):
        query = at(result, (kv_head * group + member) * head_size)
        _normalize_and_rotate(step, attention, query, attention.query_norm, token)
        gathered = at(floats(step.buffers.queries), (first_row + member) * head_size)
        for i in range(head_size):
            gathered[i] = query[i] * scale

    if attention.key_start:  # a layer that uses another's cache has no keys and values
        key = at(result, attention.key_start + kv_head * head_size)
        value = at(result, attention.value_start + kv_head * head_size)
        _normalize_and_rotate(step, attention, key, attention.key_norm, token)
        if attention.value_norm.weights:
            rms_norm(value, head_size, attention.value_norm)
        store(step, attention, kv_head, position, key, value)


@kernel
def count_attention_tasks(step: Step, attention: AttentionRecord, first_token: int) -> Any:
    """A task for each batch, key-value head and split. Batches that end before `first_token` have none."""
    group = attention.heads // attention.kv_heads
    batches = _count_batches(step.tokens * group) - first_token * group // _BATCH_ROWS
    return batches * attention.kv_heads * _count_splits(step, attention)


@kernel
def _scores_to_weights(
    attention: AttentionRecord,
    scores: Pointer,
    key_scales: Pointer,
    value_scales: Pointer,
    count: int,
    partial_sum: Pointer,
) -> None:
    """One step of the running softmax, in place. Each weight includes the scale of its value."""
    peak_at = whole_panels(attention.head_size)
    total_at = peak_at + 1
    for i in range(count):
        scores[i] *= key_scales[i]
    cap = attention.score_cap
    if cap > 0:
        for i in range(count):
            scores[i] = cap * tanh(scores[i] / cap)

    # A new largest score shrinks what the earlier pages gave.
    peak = largest(scores, count) if count > 0 else partial_sum[peak_at]
    if peak > partial_sum[peak_at]:
        shrink = exp(partial_sum[peak_at] - peak)
        for i in range(total_at + 1):
            partial_sum[i] *= shrink
        partial_sum[peak_at] = peak

    peak = partial_sum[peak_at]
    total = f32(0)
    for i in range(count):
        relative = scores[i] - peak
        weight = exp(f32(_LOWEST_RELATIVE_SCORE) if relative < f32(_LOWEST_RELATIVE_SCORE) else relative)
        total += weight
        scores[i] = weight * value_scales[i]
    partial_sum[total_at] += total


@kernel
def _zero_outside(weights: Pointer, start: int, stop: int) -> None:
    """Masks a page's slots that a row does not see. The range may lie wholly before or after the page."""
    for slot in range(min(start, PAGE)):
        weights[slot] = 0
    for slot in range(max(stop, 0), PAGE):
        weights[slot] = 0


@inlined
def _attend_to_page(
    step: Step,
    attention: AttentionRecord,
    kv_head: int,
    page: int,
    first_row: int,
    rows: int,
    partial_sums: Pointer,
    scratch: Pointer,
) -> None:
    """Adds one page to the partial sums of a batch."""
    group = attention.heads // attention.kv_heads
    head_size = attention.head_size
    padded_size = whole_panels(head_size)
    sum_size = partial_sum_size(head_size)
    queries = at(floats(step.buffers.queries), (kv_head * step.tokens * group + first_row) * head_size)
    keys, values, key_scales, value_scales = head_block(step, attention, kv_head, page)
    # Slots count from the start of this page, so a later token's lies beyond its end.
    first_token_slot = step.position - page * PAGE
    used_slots = min(PAGE, first_token_slot + (first_row + rows - 1) // group + 1)

    scores = scratch  # [row][slot]
    score_stride = np.intp(PAGE)  # for a bare constant, Numba would compile another copy of the product
    key_panels = whole_panels(used_slots) // LANES
    int16_panels(
        rows, key_panels, keys, head_size * LANES, queries, head_size, head_size, scores, score_stride
    )

    for row in range(rows):
        own_slot = first_token_slot + (first_row + row) // group
        start = max(0, own_slot + 1 - attention.window) if attention.window else 0
        stop = min(own_slot + 1, PAGE)
        row_scores = at(scores, row * PAGE)
        _scores_to_weights(
            attention,
            at(row_scores, start),
            at(key_scales, start),
            at(value_scales, start),
            stop - start,
            at(partial_sums, row * sum_size),
        )
        _zero_outside(row_scores, start, stop)

    weighted = at(scratch, _BATCH_ROWS * PAGE)  # [row][padded size]
    value_panels = padded_size // LANES
    panel_stride = score_stride * LANES
    int16_panels(
        rows, value_panels, values, panel_stride, scores, score_stride, used_slots, weighted, padded_size
    )
    for row in range(rows):
        partial_sum = at(partial_sums, row * sum_size)
        addition = at(weighted, row * padded_size)
        for i in range(padded_size):
            partial_sum[i] += addition[i]


@kernel
def attend(step: Step, attention: AttentionRecord, task: int, first_token: int, scratch: Pointer) -> None:
    """Takes one batch of one key-value head through one split of the pages that it can see."""
    group = attention.heads // attention.kv_heads
    splits = _count_splits(step, attention)
    split = task % splits
    kv_head = task // splits % attention.kv_heads
    batch = first_token * group // _BATCH_ROWS + task // (splits * attention.kv_heads)
    all_rows = step.tokens * group
    first_row = batch * _BATCH_ROWS
    rows = min(_BATCH_ROWS, all_rows - first_row)

    sum_size = partial_sum_size(attention.head_size)
    first_sum = (split * attention.kv_heads + kv_head) * all_rows + first_row
    partial_sums = at(floats(step.buffers.partial_sums), first_sum * sum_size)
    for i in range(rows * sum_size):
        partial_sums[i] = 0
    for row in range(rows):
        partial_sums[row * sum_size + whole_panels(attention.head_size)] = _NO_SCORE

    first_position = step.position + first_row // group
    last_position = step.position + (first_row + rows - 1) // group
    first_seen = max(0, first_position + 1 - attention.window) if attention.window else 0
    first_page = first_seen // PAGE
    pages = last_position // PAGE + 1 - first_page
    for page in range(first_page + pages * split // splits, first_page + pages * (split + 1) // splits):
        _attend_to_page(step, attention, kv_head, page, first_row, rows, partial_sums, scratch)


@kernel
def merge_attention(step: Step, stage: Stage, token: int, scratch: Pointer) -> None:
    """Joins the splits of each of one token's heads, and hands the heads side by side to the next product."""
    attention = stage.attention
    group = attention.heads // attention.kv_heads
    head_size = attention.head_size
    peak_at = whole_panels(head_size)
    total_at = peak_at + 1
    sum_size = partial_sum_size(head_size)
    splits = _count_splits(step, attention)
    split_stride = attention.heads * step.tokens * sum_size

    for head in range(attention.heads):
        row = (head // group * step.tokens + token) * group + head % group
        partial_sums = at(floats(step.buffers.partial_sums), row * sum_size)
        # A sink is one more score, whose value is zero.
        sink = floats(attention.sinks)[head] if attention.sinks else f32(_NO_SCORE)
        peak = sink
        for split in range(splits):
            peak = max(peak, partial_sums[split * split_stride + peak_at])

        merged = at(scratch, head * head_size)
        total = exp(sink - peak) if attention.sinks else f32(0)
        for i in range(head_size):
            merged[i] = 0
        for split in range(splits):
            partial_sum = at(partial_sums, split * split_stride)
            factor = exp(partial_sum[peak_at] - peak)
            total += partial_sum[total_at] * factor
            for i in range(head_size):
                merged[i] += partial_sum[i] * factor
        for i in range(head_size):
            merged[i] /= total

    if attention.gate_start:
        gates = at(result_of(step, token), attention.gate_start)
        for i in range(attention.heads * head_size):
            scratch[i] *= sigmoid(gates[i])
    prepare_input(step, stage.matrix, token, scratch)
