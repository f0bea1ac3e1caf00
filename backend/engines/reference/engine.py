"""The engine for any transformers causal model, and the truth that faster engines are tested against."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from backend.engines.marks import Marks
from backend.engines.picture_tokens import rope_shift, steps_of
from backend.engines.protocol import Logits, Mark, SavedCache
from backend.engines.reference.cache_copy import CacheCopy, cache_size, growing_size
from backend.engines.reference.probing import best_cache_use, suits_marks
from backend.engines.reference.reader import CacheUse, Reader, reporting_lack_of_memory


class _SavedContents(NamedTuple):
    cache: CacheCopy
    marks: Marks[CacheCopy]


class ReferenceEngine:
    """An `Engine` that is also a `CacheSaver`. If it keeps no marks, a saved cache comes back empty."""

    name = "reference"
    slack = 0

    def __init__(self, network: Any, device: torch.device, prompt_step: int) -> None:
        self.prompt_step = prompt_step
        self.tokens: list[int] = []
        self._rope_shift = 0  # of those tokens
        self._marks: Marks[CacheCopy] = Marks()

        use = best_cache_use(network, device)
        self._reader = Reader(network, device, use)
        self.can_crop = use is CacheUse.CROPPABLE
        # A network that goes token by token gets no marks: all that follows one would be read that slowly.
        self._copies_for_marks = use is CacheUse.APPEND_ONLY and suits_marks(network, device)
        self.keeps_marks = self.can_crop or self._copies_for_marks

    def takes_pictures(self, look_ahead: bool) -> bool:
        """A mask for tokens that look ahead is made for a cache that holds every position."""
        return self.can_crop or (self._reader.cache_use is CacheUse.APPEND_ONLY and not look_ahead)

    def extend(self, tokens: Sequence[int]) -> Logits:
        for step in steps_of(tokens, most=len(tokens)):
            with self._changing_the_cache():
                logits = self._reader.read(self.tokens, step, self._rope_shift)
            self.tokens += step
            self._rope_shift += rope_shift(step)
        return logits

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        if length is None:
            length = len(self.tokens)
        if self._copies_for_marks:
            self._marks.add(length, self._copy_for_mark, passing)
        return Mark(length)

    def _copy_for_mark(self) -> CacheCopy:
        with reporting_lack_of_memory():
            return CacheCopy.for_mark(self._reader.cache)

    def unmark(self, mark: Mark) -> None:
        self._marks.discard(mark.length)

    def nearest_mark(self, length: int) -> Mark:
        if self.can_crop or length >= len(self.tokens):
            return Mark(min(length, len(self.tokens)))
        return Mark(self._marks.nearest(length))

    def rewind(self, mark: Mark) -> None:
        """If the mark has been forgotten, it goes back to the one before."""
        length = self.nearest_mark(mark.length).length
        if length == len(self.tokens):
            return
        if length == 0:
            self._clear()
            return

        with self._changing_the_cache():
            if self.can_crop:
                dropped = len(self.tokens) - length
                self._reader.cache.crop(-dropped)
            else:
                self._reader.cache = self._marks[length].restore(self._reader.cache)
        self._rope_shift -= rope_shift(self.tokens[length:])
        del self.tokens[length:]
        self._marks.drop_after(length)

    @property
    def bytes_per_token(self) -> float:
        return growing_size(self._reader.cache) / max(1, len(self.tokens))

    def saved_cache_size(self) -> int:
        if not self.keeps_marks:
            return 0
        return cache_size(self._reader.cache) + self._marks.size

    def save_cache(self) -> SavedCache:
        contents = None
        if self.keeps_marks:
            with reporting_lack_of_memory():
                contents = _SavedContents(CacheCopy.whole(self._reader.cache), self._marks.copy())
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), contents)

    def restore_cache(self, saved: SavedCache) -> None:
        self._clear()  # first, so that the device never holds two caches
        if isinstance(saved.contents, _SavedContents):
            with self._changing_the_cache():
                self._reader.cache = saved.contents.cache.restore()
            self._marks = saved.contents.marks.copy()
            self.tokens = list(saved.tokens)
            self._rope_shift = rope_shift(self.tokens)

    @contextmanager
    def _changing_the_cache(self) -> Iterator[None]:
        """A failure empties the cache, because some of its layers may have changed and others not."""
        try:
            with reporting_lack_of_memory(), torch.inference_mode():
                yield
        except BaseException:
            self._clear()
            raise

    def _clear(self) -> None:
        self.tokens = []
        self._rope_shift = 0
        self._marks = Marks()
        self._reader.clear()
