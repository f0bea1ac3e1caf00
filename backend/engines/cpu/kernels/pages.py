"""How keys and values lie in a page of the cache.

They are int16, with a scale for each vector. That takes the memory of float16, is more exact, cannot
overflow, and needs no special instructions.

A page holds 128 positions. It has a block for each key-value head of its layers, and a block is:

    keys          int16    [panel of 16 positions][dimension][16]
    values        int16    [panel of 16 dimensions][position][16]
    key scales    float32  [position]
    value scales  float32  [position]

So both are in panels, like weights, and attention's two products use the same tiles as all others.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import kernel, shared
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int16s, int64s
from backend.engines.cpu.kernels.records import AttentionRecord, Step
from backend.engines.cpu.kernels.vectors import LARGEST_INT16, SMALLEST_SCALE, f32, largest_magnitude
from backend.weights.panels import LANES, SCALE_BYTES, whole_panels

PAGE = 128  # positions in a page
_NUMBER_BYTES = 2


@shared
def head_bytes(head_size: int) -> int:
    """The size of one head's block in a page."""
    key_bytes = head_size * _NUMBER_BYTES + SCALE_BYTES
    value_bytes = whole_panels(head_size) * _NUMBER_BYTES + SCALE_BYTES
    return PAGE * (key_bytes + value_bytes)


@kernel
def head_block(step: Step, attention: AttentionRecord, kv_head: int, page: int) -> Any:
    """Gives pointers to the keys, the values, the key scales and the value scales."""
    head_size = attention.head_size
    pages = int64s(int64s(step.page_tables)[attention.page_table])
    keys = int16s(pages[page] + attention.cache_offset + kv_head * head_bytes(head_size))
    values = at(keys, PAGE * head_size)
    key_scales = floats(at(values, PAGE * whole_panels(head_size)))
    return keys, values, key_scales, at(key_scales, PAGE)


@kernel
def store(
    step: Step, attention: AttentionRecord, kv_head: int, position: int, key: Pointer, value: Pointer
) -> None:
    """Rounds one key and one value into the cache."""
    head_size = attention.head_size
    keys, values, key_scales, value_scales = head_block(step, attention, kv_head, position // PAGE)
    slot = position % PAGE
    key_scales[slot] = largest_magnitude(key, head_size) / f32(LARGEST_INT16) + f32(SMALLEST_SCALE)
    value_scales[slot] = largest_magnitude(value, head_size) / f32(LARGEST_INT16) + f32(SMALLEST_SCALE)
    key_factor = f32(1) / key_scales[slot]
    value_factor = f32(1) / value_scales[slot]

    stored_key = at(keys, slot // LANES * head_size * LANES + slot % LANES)
    stored_value = at(values, slot * LANES)
    for i in range(head_size):
        stored_key[i * LANES] = np.int32(np.rint(key[i] * key_factor))
        stored_value[i // LANES * PAGE * LANES + i % LANES] = np.int32(np.rint(value[i] * value_factor))
