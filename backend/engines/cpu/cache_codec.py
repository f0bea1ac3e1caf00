"""Turns a saved cache into named blocks of bytes for the disk, and back."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from backend.engines.cpu.cache_layout import Group
from backend.engines.cpu.kernels.pages import PAGE, head_bytes, whole_pairs
from backend.engines.cpu.paged_cache import Page, PagedCache, Pages, allocate, copy_of
from backend.engines.marks import Marks
from backend.engines.protocol import Block, SavedCache
from backend.weights.panels import LANES, whole_panels

State = Block  # of all recurrent layers; empty if the model has none


class Marked(NamedTuple):
    """A mark copies only the state. The sliding layers keep the pages that its length needs."""

    length: int
    state: State
    size: int  # with those pages


class Contents(NamedTuple):
    """Those of a `SavedCache`."""

    pages: list[Pages]
    state: State
    marks: Marks[Marked]


class CpuCacheCodec:
    """A `CacheCodec`. The blocks are the pages, the recurrent state, and each mark's state."""

    def __init__(self, groups: Sequence[Group], state_bytes: int) -> None:
        self._groups = groups
        self._state_bytes = state_bytes

    @staticmethod
    def new_block(size: int) -> Block:
        return allocate(size)

    def blocks_of(self, saved: SavedCache) -> dict[str, Block]:
        contents = cast(Contents, saved.contents)
        last_page, used_of_last = divmod(len(saved.tokens), PAGE)
        blocks = {"state": contents.state}
        for index, (group, pages) in enumerate(zip(self._groups, contents.pages, strict=True)):
            for number, page in pages.items():
                is_whole = number < last_page
                blocks[_page_name(index, number)] = page if is_whole else _wiped(page, group, used_of_last)
        for marked in contents.marks.states():
            blocks[_mark_name(marked.length, contents.marks.is_passing(marked.length))] = marked.state
        return blocks

    def cache_from(self, tokens: Sequence[int], blocks: Mapping[str, Block]) -> SavedCache:
        """The kernels check no bounds, so every block must have its size, and no page may be missing."""
        unused = dict(blocks)
        length = len(tokens)
        state = _take(unused, "state", self._state_bytes)
        pages = [self._take_pages(unused, index, length) for index in range(len(self._groups))]
        paged = PagedCache(self._groups)
        paged.use_shared_pages(pages)

        marks: Marks[Marked] = Marks()
        for marked_length in range(1, length + 1):
            for passing in (False, True):
                name = _mark_name(marked_length, passing)
                if name in unused:
                    its_state = _take(unused, name, self._state_bytes)
                    size = its_state.nbytes + paged.size_of_windows(marked_length)
                    marks.add(marked_length, partial(Marked, marked_length, its_state, size), passing)

        lengths = [length, *(marked.length for marked in marks.states())]
        if unused or not all(map(paged.has_all_pages_for, lengths)):
            raise ValueError("the blocks do not make a cache of these tokens")
        size = sum(block.nbytes for block in blocks.values())
        return SavedCache(tuple(tokens), size, Contents(pages, state, marks))

    def _take_pages(self, blocks: dict[str, Block], index: int, length: int) -> Pages:
        names = {start // PAGE: _page_name(index, start // PAGE) for start in range(0, length, PAGE)}
        size = self._groups[index].page_bytes
        return {number: _take(blocks, name, size) for number, name in names.items() if name in blocks}


def _page_name(group: int, number: int) -> str:
    return f"page {number} of group {group}"


def _mark_name(length: int, passing: bool) -> str:
    return f"passing mark at {length}" if passing else f"mark at {length}"


def _take(blocks: dict[str, Block], name: str, size: int) -> Block:
    block = blocks.pop(name, None)
    if block is None or block.nbytes != size:
        raise ValueError(f"the block '{name}' is missing, or has another size")
    return block


def _wiped(page: Page, group: Group, used: int) -> Page:
    """A copy with only the first `used` positions. The rest may hold what another chat left there."""
    copy = copy_of(page)
    start = 0
    for head_size in group.head_sizes:
        end = start + head_bytes(head_size)
        _wipe_head(copy[start:end], head_size, used)
        start = end
    return copy


def _wipe_head(block: Block, head_size: int, used: int) -> None:
    """`kernels.pages` has the layout."""
    numbers = block.view(np.int16)
    keys_end = PAGE * whole_pairs(head_size)
    values_end = keys_end + PAGE * whole_panels(head_size)
    unused = np.arange(used, PAGE)

    keys = numbers[:keys_end].reshape(PAGE // LANES, -1, LANES, 2)
    keys[unused // LANES, :, unused % LANES] = 0
    values = numbers[keys_end:values_end].reshape(-1, PAGE // 2, LANES, 2)
    values[:, unused // 2, :, unused % 2] = 0
    scales = numbers[values_end:].view(np.float32).reshape(2, PAGE)
    scales[:, used:] = 0
