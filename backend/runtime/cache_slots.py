"""Keeps the caches of a few conversations aside while the engine holds another."""

import logging
from typing import NamedTuple

import psutil

from backend.engines.protocol import CacheSaver, SavedCache, shared_length
from backend.errors import lacks_memory

MOST_SLOTS = 4
MOST_BYTES = 4 << 30
_SHARE_OF_SPARE_MEMORY = 0.5

_log = logging.getLogger(__name__)


class SlotRequest(NamedTuple):
    """What a caller is about to do with the cache."""

    key: str  # names the conversation
    prompt: list[int]
    context_length: int  # the cache may grow to this many tokens


class CacheSlots:
    """A cache is copied only when another conversation comes, so a single one costs nothing.

    Slots only ever save time. When memory is short they give way, the least recently used first.
    """

    def __init__(self) -> None:
        self._saved: dict[str, SavedCache] = {}  # by key, the least recently used first
        self._key_in_engine: str | None = None

    def prepare(self, engine: CacheSaver, slot: SlotRequest) -> None:
        """Sets the engine's cache aside if it is another conversation's, and brings back this one's."""
        leaving = self._key_in_engine
        self._key_in_engine = slot.key
        returning = self._saved.pop(slot.key, None)

        if leaving is not None and leaving != slot.key and engine.tokens:
            self._save(engine, leaving, slot)
        if returning and _saves_reading(returning, engine, slot.prompt):
            self._restore(engine, returning)
        if self._saved:  # other programs may have taken memory since the last time
            self._trim(MOST_SLOTS, self._budget(engine, slot))

    def clear(self) -> bool:
        """Tells whether that freed any memory."""
        had_slots = bool(self._saved)
        self._saved.clear()
        return had_slots

    def _save(self, engine: CacheSaver, key: str, slot: SlotRequest) -> None:
        size = engine.saved_cache_size()
        budget = self._budget(engine, slot)
        if size > budget:
            return

        self._trim(MOST_SLOTS - 1, budget - size)  # first, so that the bounds hold during the copy too
        try:
            self._saved[key] = engine.save_cache()
        except Exception as error:
            self._give_way_to(error)

    def _restore(self, engine: CacheSaver, saved: SavedCache) -> None:
        try:
            engine.restore_cache(saved)
        except Exception as error:
            engine.rewind(engine.nearest_mark(0))  # it may hold a part of each cache
            self._give_way_to(error)

    def _give_way_to(self, error: Exception) -> None:
        """After a lack of memory the reply goes on without slots. Any other error is raised again."""
        if not lacks_memory(error):
            raise error
        _log.info("Memory is short, so the caches of other chats are dropped")
        self.clear()

    def _budget(self, engine: CacheSaver, slot: SlotRequest) -> float:
        """The bytes that all slots may take: a share of what would be left with the context full."""
        without_slots = int(psutil.virtual_memory().available) + self._size()
        spare = without_slots - engine.bytes_per_token * slot.context_length
        return min(MOST_BYTES, spare * _SHARE_OF_SPARE_MEMORY)

    def _trim(self, most_slots: int, most_bytes: float) -> None:
        while self._saved and (len(self._saved) > most_slots or self._size() > most_bytes):
            oldest = next(iter(self._saved))
            del self._saved[oldest]

    def _size(self) -> int:
        return sum(saved.size for saved in self._saved.values())


def _saves_reading(saved: SavedCache, engine: CacheSaver, prompt: list[int]) -> bool:
    """Not if the conversation has changed so much that the engine's own cache has more of the prompt."""
    usable_now = engine.nearest_mark(shared_length(engine.tokens, prompt)).length
    return shared_length(saved.tokens, prompt) >= usable_now
