"""How keys and values lie in a page of the cache.

They are int16, with a scale for each vector. That takes the memory of float16, is about as exact, cannot
overflow, and multiplies twice as fast as floats do.

A page holds 128 positions. It has a block for each key-value head of its layers, and a block is:

    keys          int16    [panel of 16 positions][pair of dimensions][16][2]
    values        int16    [panel of 16 dimensions][pair of positions][16][2]
    key scales    float32  [position]
    value scales  float32  [position]

Queries and a page's weights are rounded to int16 too, and the products are summed in int32. A dot product is
at most the product of its vectors' lengths, so the scales below keep every sum under 2^31.
"""

from typing import Any

import numpy as np

from backend.engines.cpu.kernels.compiler import kernel, shared
from backend.engines.cpu.kernels.pointers import Pointer, at, floats, int16s, int64s
from backend.engines.cpu.kernels.records import Address, AttentionRecord, Step
from backend.engines.cpu.kernels.vectors import LARGEST_INT16, SMALLEST_SCALE, f32, largest_magnitude
from backend.weights.panels import LANES, SCALE_BYTES, whole_panels

PAGE = 128  # positions in a page
_NUMBER_BYTES = 2

# Each leaves room for what rounding adds.
LONGEST_KEY = 46_000  # and query; 46,341² is 2^31
LARGEST_VALUE = 8191  # so one dimension of a page's values is at most 8191 * sqrt(128) long
LENGTH_OF_WEIGHTS = 23_000


@shared
def whole_pairs(count: int) -> int:
    return count + count % 2


@shared
def head_bytes(head_size: int) -> int:
    """The size of one head's block in a page."""
    key_bytes = whole_pairs(head_size) * _NUMBER_BYTES + SCALE_BYTES
    value_bytes = whole_panels(head_size) * _NUMBER_BYTES + SCALE_BYTES
    return PAGE * (key_bytes + value_bytes)


@kernel
def block_address(step: Step, attention: AttentionRecord, kv_head: int, page: int) -> Any:
    pages = int64s(int64s(step.page_tables)[attention.page_table])
    return pages[page] + attention.cache_offset + kv_head * head_bytes(attention.head_size)


@kernel
def parts_of(block: Address, head_size: int) -> Any:
    """Gives pointers to the keys, the values, the key scales and the value scales."""
    keys = int16s(block)
    values = at(keys, PAGE * whole_pairs(head_size))
    key_scales = floats(at(values, PAGE * whole_panels(head_size)))
    return keys, values, key_scales, at(key_scales, PAGE)


@kernel
def _round(vector: Pointer, size: int, scale: Any, rounded: Pointer) -> None:
    """Pads with a zero to whole pairs."""
    factor = f32(1) / scale
    rounded[whole_pairs(size) - 1] = 0
    for i in range(size):
        rounded[i] = np.int32(np.rint(vector[i] * factor))


@kernel
def round_query_or_key(vector: Pointer, size: int, rounded: Pointer) -> Any:
    """Gives the scale, which is NaN if any number is."""
    squares = f32(0)
    for i in range(size):
        squares += vector[i] * vector[i]
    to_fit_sums = np.sqrt(squares) / f32(LONGEST_KEY)
    to_fit_each = largest_magnitude(vector, size) / f32(LARGEST_INT16)
    scale = (to_fit_sums if to_fit_sums > to_fit_each else to_fit_each) + f32(SMALLEST_SCALE)
    _round(vector, size, scale, rounded)
    return scale


@kernel
def store(block: Address, head_size: int, slot: int, key: Pointer, value: Pointer, scratch: Pointer) -> None:
    """Rounds one key and one value into the cache."""
    keys, values, key_scales, value_scales = parts_of(block, head_size)
    rounded = int16s(scratch)

    key_scales[slot] = round_query_or_key(key, head_size, rounded)
    stored_key = at(keys, slot // LANES * whole_pairs(head_size) * LANES + slot % LANES * 2)
    for i in range(0, head_size, 2):
        stored_key[i * LANES] = rounded[i]
        stored_key[i * LANES + 1] = rounded[i + 1]

    value_scales[slot] = largest_magnitude(value, head_size) / f32(LARGEST_VALUE) + f32(SMALLEST_SCALE)
    _round(value, head_size, value_scales[slot], rounded)
    stored_value = at(values, slot // 2 * 2 * LANES + slot % 2)
    for first in range(0, head_size, LANES):
        for lane in range(LANES):  # nothing reads the sums of a panel's padding
            stored_value[first * PAGE + 2 * lane] = rounded[first + lane]
