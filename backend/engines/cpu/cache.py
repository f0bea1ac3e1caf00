"""All that the engine keeps of the tokens it has read: keys and values, a recurrent state, and marks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from backend.engines.cpu.cache_codec import Contents, CpuCacheCodec, Marked, State
from backend.engines.cpu.cache_layout import Group
from backend.engines.cpu.kernels.records import Address
from backend.engines.cpu.paged_cache import SLACK, PagedCache, allocate, copy_of
from backend.engines.marks import Marks
from backend.engines.picture_tokens import rope_shift
from backend.engines.protocol import CacheCodec, Mark, SavedCache
from backend.errors import NotEnoughMemoryError


class Addresses(NamedTuple):
    """The fields of a `Step` that point into the cache."""

    page_tables: Address
    state: Address
    state_copies: Address


class CpuCache:
    """The part of an `Engine`, a `CacheExporter` and a `MidStepMarker` that needs no kernel."""

    keeps_marks = True

    def __init__(self, groups: Sequence[Group], state_bytes: int) -> None:
        self.tokens: list[int] = []
        self._rope_shift = 0  # of those tokens
        self._pages = PagedCache(groups)
        self._state = allocate(state_bytes)
        self._marks: Marks[Marked] = Marks()
        self._wanted_marks: dict[int, bool] = {}  # for each length in the next step, whether it is passing
        self._is_recurrent = state_bytes > 0
        self.codec: CacheCodec = CpuCacheCodec(groups, state_bytes)
        self.bytes_per_token = self._pages.bytes_per_token
        self.can_crop = not (self._is_recurrent or self._pages.slides)
        self.slack = 0 if self._is_recurrent else SLACK

    @property
    def cache_bytes(self) -> int:
        return self._pages.size + self._size_of_states()

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        mark = self.nearest_mark(len(self.tokens) if length is None else length)
        if not self.can_crop:
            self._marks.add(mark.length, lambda: self._marked(mark.length, copy_of(self._state)), passing)
        return mark

    def mark_in_next_step(self, length: int, passing: bool = False) -> None:
        if not self.can_crop:
            self._wanted_marks[length] = passing

    def unmark(self, mark: Mark) -> None:
        self._marks.discard(mark.length)

    def nearest_mark(self, length: int) -> Mark:
        if length >= len(self.tokens):
            return Mark(len(self.tokens))
        if not self._is_recurrent and self._pages.reaches(length):
            return Mark(length)
        return Mark(self._marks.nearest(length))

    def rewind(self, mark: Mark) -> None:
        """Goes further back if the mark has been forgotten."""
        length = self.nearest_mark(mark.length).length
        if self._is_recurrent and length < len(self.tokens):
            self._state[:] = self._marks[length].state if length else 0
        self._rope_shift -= rope_shift(self.tokens[length:])
        del self.tokens[length:]
        self._marks.drop_after(length)
        self._pages.shrink(length)

    def saved_cache_size(self) -> int:
        return self._pages.size_up_to(len(self.tokens)) + self._size_of_states()

    def save_cache(self) -> SavedCache:
        pages = self._pages.share_pages(len(self.tokens))
        contents = Contents(pages, copy_of(self._state), self._marks.copy())
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), contents)

    def restore_cache(self, saved: SavedCache) -> None:
        contents = cast(Contents, saved.contents)
        self._pages.use_shared_pages(contents.pages)
        self._state[:] = contents.state
        self._marks = contents.marks.copy()
        self.tokens = list(saved.tokens)
        self._rope_shift = rope_shift(self.tokens)

    @contextmanager
    def _adding(self, tokens: Sequence[int]) -> Iterator[Addresses]:
        """Makes room for a step, which runs within, and then makes the marks that were wanted inside it."""
        length = len(self.tokens)
        new_length = length + len(tokens)
        wanted = {
            mark: passing for mark, passing in self._wanted_marks.items() if length < mark <= new_length
        }
        self._wanted_marks = {}
        self._pages.grow(length, new_length, [marked.length for marked in self._marks.states()])

        states = self._allocate_states(sorted(wanted))
        state_copies = np.zeros(len(tokens), np.int64)
        for mark, state in states.items():
            state_copies[mark - length - 1] = state.ctypes.data

        try:
            self.tokens += tokens
            self._rope_shift += rope_shift(tokens)
            yield Addresses(self._pages.tables_address, self._state.ctypes.data, state_copies.ctypes.data)
        except BaseException:  # such as Ctrl+C; nothing tells whether the state has moved on
            self.rewind(Mark(length))
            raise

        for mark, state in states.items():
            self._marks.add(mark, partial(self._marked, mark, state), wanted[mark])

    def _allocate_states(self, lengths: Sequence[int]) -> dict[int, State]:
        """As many as the memory allows. A mark only saves time, so the step goes on without the others."""
        states = {}
        with suppress(NotEnoughMemoryError):
            for length in lengths:
                states[length] = allocate(self._state.nbytes)
        return states

    def _marked(self, length: int, state: State) -> Marked:
        return Marked(length, state, state.nbytes + self._pages.size_of_windows(length))

    def _size_of_states(self) -> int:
        return self._state.nbytes + sum(marked.state.nbytes for marked in self._marks.states())
