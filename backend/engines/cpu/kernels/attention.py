"""Attention over a paged cache of int16 keys and values, each with a scale of its own.

That takes the memory of float16, is more exact, cannot overflow, and needs no special instructions.
In a page, each key head holds keys as [panel of 16 positions][dimension][16], values as
[panel of 16 dimensions][position][16], and then the two rows of scales.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.pointers import at, floats, int16s, int64s
from backend.engines.cpu.kernels.records import ATTENTION_ROWS, PAGE
from backend.engines.cpu.kernels.tile import int16_panels
from backend.engines.cpu.kernels.vectors import exp, f32, largest, largest_magnitude, rms_norm, tanh
from backend.weights.panels import LANES, whole_panels

_NO_SCORE = -1e30


def head_bytes(head_size: int) -> int:
    return PAGE * (2 * head_size + 2 * whole_panels(head_size) + 2 * 4)


def partial_size(head_size: int) -> int:
    """A row's weighted values, then a panel that holds its largest score and its total weight."""
    return whole_panels(head_size) + LANES


_padded = kernel(whole_panels)


@kernel
def _page(state: Any, layer: int, head: int, page: int) -> Any:
    """Gives keys, values and scales."""
    keys = int16s(int64s(state.pages)[page] + (layer * state.key_heads + head) * state.head_bytes)
    values = at(keys, PAGE * state.head_size)
    return keys, values, floats(at(values, PAGE * _padded(state.head_size)))


@kernel
def _encode_position(state: Any, stage: Any, vector: Any, norm: int, token: int) -> None:
    if norm:
        rms_norm(vector, floats(norm), state.head_size, state.epsilon)
    if stage.rope >= 0:
        half = state.rotary_size // 2
        cosines = at(floats(state.angles), (stage.rope * state.tokens + token) * state.rotary_size)
        for i in range(half):
            first = vector[i]
            second = vector[half + i]
            cosine = cosines[i]
            sine = cosines[half + i]
            vector[i] = first * cosine - second * sine
            vector[half + i] = second * cosine + first * sine


@kernel
def store_keys_and_values(state: Any, stage: Any, task: int) -> None:
    """For one token and key head. It also gathers that head's queries as [head][token][group]."""
    token = task // state.key_heads
    head = task % state.key_heads
    size = state.head_size
    group = state.heads // state.key_heads
    row = at(floats(state.outputs), token * state.output_stride)
    for member in range(group):
        query = at(row, (head * group + member) * size)
        _encode_position(state, stage, query, stage.norm, token)
        gathered = at(floats(state.queries), ((head * state.tokens + token) * group + member) * size)
        for i in range(size):
            gathered[i] = query[i] * state.attention_scale
    key = at(row, state.key_start + head * size)
    value = at(row, state.value_start + head * size)
    _encode_position(state, stage, key, stage.second_norm, token)
    position = state.position + token
    keys, values, scales = _page(state, stage.layer, head, position // PAGE)
    slot = position % PAGE
    scales[slot] = largest_magnitude(key, size) / f32(32767) + f32(1e-30)
    scales[PAGE + slot] = largest_magnitude(value, size) / f32(32767) + f32(1e-30)
    key_factor = f32(1) / scales[slot]
    value_factor = f32(1) / scales[PAGE + slot]
    keys = at(keys, slot // LANES * size * LANES + slot % LANES)
    values = at(values, slot * LANES)
    for i in range(size):
        keys[i * LANES] = np.int32(np.rint(key[i] * key_factor))
        values[i // LANES * PAGE * LANES + i % LANES] = np.int32(np.rint(value[i] * value_factor))


@kernel
def attention_tasks(state: Any) -> Any:
    rows = state.tokens * (state.heads // state.key_heads)
    return (rows + ATTENTION_ROWS - 1) // ATTENTION_ROWS * state.key_heads * state.splits


@kernel
def _weigh(state: Any, scores: Any, scales: Any, start: int, stop: int, partial: Any) -> None:
    """Turns one row's scores for a page into weights, and rescales what earlier pages gave."""
    size = _padded(state.head_size)
    seen = at(scores, start)
    count = stop - start
    key_scales = at(scales, start)
    value_scales = at(scales, PAGE + start)
    for i in range(count):
        seen[i] *= key_scales[i]
    cap = state.attention_cap
    if cap > 0:
        for i in range(count):
            seen[i] = cap * tanh(seen[i] / cap)
    peak = largest(seen, count) if count > 0 else partial[size]
    if peak > partial[size]:
        shrink = exp(partial[size] - peak)
        for i in range(size + 2):
            partial[i] *= shrink
        partial[size] = peak
    peak = partial[size]
    total = f32(0)
    for i in range(count):
        # The floor keeps the products below out of the denormal range, which is slow.
        gap = seen[i] - peak
        weight = exp(f32(-40) if gap < f32(-40) else gap)
        total += weight
        seen[i] = weight * value_scales[i]
    partial[size + 1] += total
    for i in range(min(start, PAGE)):
        scores[i] = 0
    for i in range(max(stop, 0), PAGE):
        scores[i] = 0


@kernel
def attend(state: Any, stage: Any, task: int, scratch: Any) -> None:
    """Some query rows of one key head, over one share of the pages, with a running softmax."""
    group = state.heads // state.key_heads
    size = _padded(state.head_size)
    split = task % state.splits
    head = task // state.splits % state.key_heads
    all_rows = state.tokens * group
    first = task // (state.splits * state.key_heads) * ATTENTION_ROWS
    rows = min(ATTENTION_ROWS, all_rows - first)
    stride = size + LANES
    queries = at(floats(state.queries), (head * all_rows + first) * state.head_size)
    partials = at(floats(state.partials), ((split * state.key_heads + head) * all_rows + first) * stride)
    for i in range(rows * stride):
        partials[i] = 0
    for row in range(rows):
        partials[row * stride + size] = _NO_SCORE

    end = state.position + (first + rows - 1) // group + 1
    window = stage.window if stage.window else end
    first_page = max(0, state.position + first // group + 1 - window) // PAGE
    pages = (end + PAGE - 1) // PAGE - first_page
    scores = scratch
    mixed = at(scratch, ATTENTION_ROWS * PAGE)
    for page in range(
        first_page + pages * split // state.splits, first_page + pages * (split + 1) // state.splits
    ):
        keys, values, scales = _page(state, stage.layer, head, page)
        used = min(PAGE, end - page * PAGE)
        depth = state.head_size
        width = np.intp(PAGE)
        int16_panels(rows, _padded(used) // LANES, keys, depth * LANES, queries, depth, depth, scores, width)
        for row in range(rows):
            stop = state.position + (first + row) // group + 1 - page * PAGE
            start = max(0, stop - window)
            partial = at(partials, row * stride)
            _weigh(state, at(scores, row * PAGE), scales, start, min(stop, PAGE), partial)
        int16_panels(rows, size // LANES, values, width * LANES, scores, width, used, mixed, size)
        for row in range(rows):
            partial = at(partials, row * stride)
            addition = at(mixed, row * size)
            for i in range(size):
                partial[i] += addition[i]


@kernel
def merge_attention(state: Any, token: int, out: Any) -> None:
    """Joins the shares of one token's heads into `out`."""
    group = state.heads // state.key_heads
    size = _padded(state.head_size)
    split_stride = state.heads * state.tokens * (size + LANES)
    for head in range(state.heads):
        row = (head // group * state.tokens + token) * group + head % group
        shares = at(floats(state.partials), row * (size + LANES))
        merged = at(out, head * state.head_size)
        peak = f32(_NO_SCORE)
        total = f32(0)
        for split in range(state.splits):
            peak = max(peak, shares[split * split_stride + size])
        for i in range(state.head_size):
            merged[i] = 0
        for split in range(state.splits):
            share = at(shares, split * split_stride)
            factor = exp(share[size] - peak)
            total += share[size + 1] * factor
            for i in range(state.head_size):
                merged[i] += share[i] * factor
        for i in range(state.head_size):
            merged[i] /= total
