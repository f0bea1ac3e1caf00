"""Where each layer keeps its keys and values.

Layers with the same window form a *group* and share their pages, so that all can let go of a page together.
"""

from collections.abc import Sequence
from typing import NamedTuple

from backend.engines.cpu.kernels.pages import head_bytes
from backend.engines.operations import Attend


class Group(NamedTuple):
    window: int | None
    page_bytes: int
    head_sizes: tuple[int, ...] = ()  # of the blocks in a page, in order


class Place(NamedTuple):
    group: int
    offset: int  # of the layer's bytes in each of the group's pages


class CacheLayout:
    def __init__(self, attends: Sequence[Attend]) -> None:
        self.places: dict[int, Place] = {}  # by cache layer
        page_bytes: dict[int | None, int] = {}  # by window
        head_sizes: dict[int | None, tuple[int, ...]] = {}
        for attend in attends:
            attention = attend.attention
            if attention.cache_of is None:
                window = _widest_window(attends, attend.cache_layer)
                offset = page_bytes.get(window, 0)
                page_bytes[window] = offset + attention.kv_heads * head_bytes(attention.head_size)
                head_sizes[window] = head_sizes.get(window, ()) + (attention.head_size,) * attention.kv_heads
                self.places[attend.cache_layer] = Place(list(page_bytes).index(window), offset)
        self.groups = [Group(window, size, head_sizes[window]) for window, size in page_bytes.items()]


def _widest_window(attends: Sequence[Attend], cache_layer: int) -> int | None:
    """Of all the layers that read this cache."""
    windows = [attend.attention.window or 0 for attend in attends if attend.cache_layer == cache_layer]
    return max(windows) if all(windows) else None
