"""Keeps the caches of a few conversations aside while the engine holds another."""

import logging
import threading
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from backend.engines.protocol import CacheSaver, SavedCache, StepSharer, shared_length
from backend.errors import lacks_memory

MOST_SLOTS = 4  # for the user's chats
MOST_GUEST_SLOTS = 16
MOST_BYTES = 4 << 30
_SHARE_OF_SPARE_MEMORY = 0.5

_log = logging.getLogger(__name__)


class SlotRequest(NamedTuple):
    """What a caller is about to do with the cache."""

    key: str  # names the conversation, unless it is a guest's
    prompt: list[int]
    context_length: int  # the cache may grow to this many tokens
    is_guest: bool = False
    keeps_cache: bool = False  # these two as in `Request`
    is_one_off: bool = False

    def goes_on_from(self, earlier: "SlotRequest") -> bool:
        """A guest's conversation is known by its prompt, which begins with the one before.

        The last token of that may have merged with the reply's first.
        """
        if self.is_guest != earlier.is_guest:
            return False
        if self.is_guest:
            return shared_length(self.prompt, earlier.prompt) >= len(earlier.prompt) - 1
        return self.key == earlier.key


@dataclass(eq=False)
class _Slot:
    request: SlotRequest
    saved: SavedCache


class CacheSlots:
    """A cache is copied only when another conversation comes, so a single one costs nothing.

    Slots only ever save time. When memory is short they give way, the least recently used first.
    """

    def __init__(self) -> None:
        self._slots: list[_Slot] = []  # the least recently used first
        self._in_engine: SlotRequest | None = None
        self._is_closed = False
        # Reentrant, since the garbage collector may close a dropped reply on a thread that holds it.
        self._lock = threading.RLock()

    def prepare(self, engine: CacheSaver, request: SlotRequest) -> bool:
        """Sets the engine's cache aside if it is another conversation's, and brings back this one's.

        Tells whether the conversation had a cache in memory.
        """
        with self._lock:
            leaving = self._in_engine
            self._in_engine = request
            returning = self._take_slot_for(request, engine)

            goes_on = leaving is not None and request.goes_on_from(leaving)
            if leaving and not (goes_on or leaving.is_one_off) and engine.tokens:
                self._save(engine, leaving, request)
            if returning and _gain(returning.saved, engine, request.prompt) >= 0:
                self._restore(engine, returning.saved)
            if self._slots:  # other programs may have taken memory since the last time
                self._trim(self._budget(engine, request))
            return goes_on or returning is not None

    def disown_engine(self) -> None:
        """Notes that the conversation for which the engine was prepared did not get to use it."""
        with self._lock:
            self._in_engine = None

    def lend(self, lane: StepSharer, request: SlotRequest) -> None:
        """Gives a new lane the guest's cache that has most of its prompt. The slot keeps it too."""
        with self._lock:
            if nearest := self._nearest_guest(request):
                self._restore(lane, nearest.saved)

    def tokens_to_read(self, request: SlotRequest) -> int:
        """Of a guest's prompt, if it were lent a cache now."""
        with self._lock:
            nearest = self._nearest_guest(request)
        return len(request.prompt) - (_tokens_in_common(nearest, request) if nearest else 0)

    def keep(self, lane: StepSharer, request: SlotRequest) -> None:
        """The newest is kept whatever its size, as the engine's own cache is. It takes no new memory."""
        with self._lock:
            if self._is_closed or request.is_one_off or not lane.tokens:
                return
            self._drop_forerunners(request)
            self._trim(self._budget(lane, request) - lane.saved_cache_size(), next_request=request)
            self._add(lane, request)

    def clear(self) -> bool:
        """Tells whether that freed any memory."""
        with self._lock:
            had_slots = bool(self._slots)
            self._slots = []
            return had_slots

    def close(self) -> None:
        """Lanes that are still in their last step leave nothing behind."""
        self._is_closed = True
        self.clear()

    def _take_slot_for(self, request: SlotRequest, engine: CacheSaver) -> _Slot | None:
        own = next((slot for slot in reversed(self._slots) if request.goes_on_from(slot.request)), None)
        found = own or self._slot_of_changed_conversation(request, engine)
        self._slots = [slot for slot in self._slots if slot is not found]
        return found

    def _slot_of_changed_conversation(self, request: SlotRequest, engine: CacheSaver) -> _Slot | None:
        """A guest may edit its conversation, and some templates rewrite past turns. Most of it stays."""
        nearest = self._nearest_guest(request) if request.is_guest else None
        if nearest is None or _gain(nearest.saved, engine, request.prompt) <= 0:
            return None
        earlier_prompt = nearest.request.prompt
        return nearest if 2 * shared_length(earlier_prompt, request.prompt) > len(earlier_prompt) else None

    def _nearest_guest(self, request: SlotRequest) -> _Slot | None:
        latest_first = [slot for slot in reversed(self._slots) if slot.request.is_guest]
        return max(latest_first, key=lambda slot: _tokens_in_common(slot, request), default=None)

    def _drop_forerunners(self, request: SlotRequest) -> None:
        self._slots = [slot for slot in self._slots if not request.goes_on_from(slot.request)]

    def _save(self, engine: CacheSaver, leaving: SlotRequest, coming: SlotRequest) -> None:
        size = engine.saved_cache_size()
        budget = self._budget(engine, coming)
        if size <= budget:
            self._trim(budget - size, next_request=leaving)  # first, so that the bounds hold during the copy
            self._add(engine, leaving)

    def _add(self, engine: CacheSaver, request: SlotRequest) -> None:
        try:
            self._slots.append(_Slot(request, engine.save_cache()))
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

    def _budget(self, engine: CacheSaver, request: SlotRequest) -> float:
        """The bytes that all slots may take: a share of what would be left with the context full."""
        without_slots = int(psutil.virtual_memory().available) + self._size()
        spare = without_slots - engine.bytes_per_token * request.context_length
        return min(MOST_BYTES, spare * _SHARE_OF_SPARE_MEMORY)

    def _trim(self, most_bytes: float, next_request: SlotRequest | None = None) -> None:
        """Chats and guests are counted apart, so that many short requests push out no chat."""
        if next_request:
            most = MOST_GUEST_SLOTS if next_request.is_guest else MOST_SLOTS
            of_its_kind = [slot for slot in self._slots if slot.request.is_guest == next_request.is_guest]
            if len(of_its_kind) >= most:
                self._slots.remove(of_its_kind[0])
        while self._slots and self._size() > most_bytes:
            del self._slots[0]

    def _size(self) -> int:
        return sum(slot.saved.size for slot in self._slots)


def _tokens_in_common(slot: _Slot, request: SlotRequest) -> int:
    """The cache may spell earlier replies in the model's own tokens, so the prompts are compared too."""
    by_prompt = min(shared_length(slot.request.prompt, request.prompt), len(slot.saved.tokens))
    return max(by_prompt, shared_length(slot.saved.tokens, request.prompt))


def _gain(saved: SavedCache, engine: CacheSaver, prompt: list[int]) -> int:
    """How many more tokens of the prompt it has than the engine's own cache."""
    usable_now = engine.nearest_mark(shared_length(engine.tokens, prompt)).length
    return shared_length(saved.tokens, prompt) - usable_now
