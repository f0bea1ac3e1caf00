"""All that the engine keeps of the tokens it has read: keys and values, a recurrent state, and marks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.cache_layout import Group
from backend.engines.cpu.paged_cache import PagedCache, Pages, allocate, copy_of
from backend.engines.protocol import CroppableCache, Mark, SavedCache

State = NDArray[np.uint8]  # of all recurrent layers; empty if the model has none


class _Contents(NamedTuple):
    pages: list[Pages]
    state: State


class CpuCache(CroppableCache):
    def __init__(self, groups: Sequence[Group], state_bytes: int) -> None:
        self.tokens: list[int] = []
        self._pages = PagedCache([group._replace(window=None) for group in groups])
        self._state = allocate(state_bytes)

    @property
    def cache_bytes(self) -> int:
        return self._pages.size

    def rewind(self, mark: Mark) -> None:
        if mark.length == 0:
            self._state[:] = 0
        del self.tokens[mark.length :]
        self._pages.shrink(mark.length)

    def saved_cache_size(self) -> int:
        return self._pages.size_up_to(len(self.tokens))

    def save_cache(self) -> SavedCache:
        contents = _Contents(self._pages.copy_pages(len(self.tokens)), copy_of(self._state))
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), contents)

    def restore_cache(self, saved: SavedCache) -> None:
        contents = cast(_Contents, saved.contents)
        self._pages.use_pages(contents.pages)
        self._state = contents.state
        self.tokens = list(saved.tokens)

    @contextmanager
    def _adding(self, tokens: Sequence[int]) -> Iterator[None]:
        self._pages.grow(len(self.tokens), len(self.tokens) + len(tokens), [])
        yield
        self.tokens += tokens
