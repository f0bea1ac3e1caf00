"""All that the engine keeps of the tokens it has read: keys and values, a recurrent state, and marks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.cache_layout import Group
from backend.engines.cpu.paged_cache import SLACK, PagedCache, Pages, allocate, copy_of
from backend.engines.marks import Marks
from backend.engines.protocol import Mark, SavedCache

State = NDArray[np.uint8]  # of all recurrent layers; empty if the model has none


class _Marked(NamedTuple):
    """A mark copies only the state. The sliding layers keep the pages that its length needs."""

    length: int
    state: State
    size: int  # with those pages


class _Contents(NamedTuple):
    pages: list[Pages]
    state: State
    marks: Marks[_Marked]


class CpuCache:
    """The part of an `Engine` and a `CacheSaver` that needs no kernel."""

    keeps_marks = True

    def __init__(self, groups: Sequence[Group], state_bytes: int) -> None:
        self.tokens: list[int] = []
        self._pages = PagedCache(groups)
        self._state = allocate(state_bytes)
        self._marks: Marks[_Marked] = Marks()
        self._is_recurrent = state_bytes > 0
        self.bytes_per_token = self._pages.bytes_per_token
        self.can_crop = not (self._is_recurrent or self._pages.slides)
        self.slack = 0 if self._is_recurrent else SLACK

    @property
    def cache_bytes(self) -> int:
        return self._pages.size + self._size_of_states()

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        mark = self.nearest_mark(len(self.tokens) if length is None else length)
        if not self.can_crop:
            self._marks.add(mark.length, partial(self._copy_for_mark, mark.length), passing)
        return mark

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
        del self.tokens[length:]
        self._marks.drop_after(length)
        self._pages.shrink(length)

    def saved_cache_size(self) -> int:
        return self._pages.size_up_to(len(self.tokens)) + self._size_of_states()

    def save_cache(self) -> SavedCache:
        pages = self._pages.copy_pages(len(self.tokens))
        contents = _Contents(pages, copy_of(self._state), self._marks.copy())
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), contents)

    def restore_cache(self, saved: SavedCache) -> None:
        contents = cast(_Contents, saved.contents)
        self._pages.use_pages(contents.pages)
        self._state = contents.state
        self._marks = contents.marks
        self.tokens = list(saved.tokens)

    @contextmanager
    def _adding(self, tokens: Sequence[int]) -> Iterator[None]:
        """Makes room for a step, which runs within."""
        length = len(self.tokens)
        self._pages.grow(length, length + len(tokens), [marked.length for marked in self._marks.states()])
        self.tokens += tokens
        try:
            yield
        except BaseException:  # such as Ctrl+C; nothing tells whether the state has moved on
            self.rewind(Mark(length))
            raise

    def _copy_for_mark(self, length: int) -> _Marked:
        return _Marked(length, copy_of(self._state), self._state.nbytes + self._pages.size_of_windows(length))

    def _size_of_states(self) -> int:
        return self._state.nbytes + sum(marked.state.nbytes for marked in self._marks.states())
