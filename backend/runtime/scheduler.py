"""Owns the engine, and lends it to one caller at a time."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from backend.engines.protocol import CacheSaver, Engine
from backend.errors import CaesuraError, lacks_memory
from backend.generation.speculation.draft_model import DraftModel
from backend.runtime.cache_slots import CacheSlots, SlotRequest

_TICK_SECONDS = 0.05  # how often a caller that waits looks whether it has been cancelled

T = TypeVar("T")
# Uses the engine, a step for each item. Called a second time, it goes on from where it failed or starts anew.
Work = Callable[[Engine], Generator[T, None, None]]


@dataclass(eq=False)
class _Ticket:
    cancelled: threading.Event


class Scheduler:
    """Callers are served in the order in which they ask, and each does its work on its own thread."""

    def __init__(self, engine: Engine, model_name: str) -> None:
        self._engine: Engine | None = engine
        self.draft: DraftModel | None = None  # whoever has the engine may use this too
        self._model_name = model_name
        self._slots = CacheSlots()
        self._queue: deque[_Ticket] = deque()  # the first has the engine, and the others wait
        self._queue_changed = threading.Condition()
        self._turns_taken = 0

    @property
    def engine(self) -> Engine:
        """Outside of a turn, it is only to be looked at."""
        engine = self._engine
        if engine is None:
            raise CaesuraError(f"{self._model_name} has been unloaded; load it again.")
        return engine

    @property
    def callers(self) -> int:
        """How many have the engine or wait for it."""
        return len(self._queue)

    def run(self, slot: SlotRequest, work: Work[T], cancelled: threading.Event) -> Generator[T, None, None]:
        """Does all of `work` in one turn, which lasts until this ends or is closed.

        It gives nothing if `cancelled` is set before the turn comes.
        """
        with self._turn(cancelled):
            if not cancelled.is_set():
                yield from self._with_cache(slot, work)

    def run_between_others(self, slot: SlotRequest, work: Work[T]) -> Generator[T, None, None]:
        """Takes a turn for each step of `work`, so its caller can drop it at any time and hold up no one.

        It ends early once someone else has had a turn, as the cache is then no longer what the work left.
        """
        cancelled = threading.Event()
        last_turn = None
        with closing(self._with_cache(slot, work)) as steps:
            while True:
                with self._turn(cancelled):
                    was_interrupted = last_turn is not None and self._turns_taken != last_turn + 1
                    if was_interrupted or cancelled.is_set():
                        return
                    last_turn = self._turns_taken
                    try:
                        item = next(steps)
                    except StopIteration:
                        return
                yield item

    def close(self) -> None:
        """Cancels every caller, and lets go of the engine, the draft model and the slots."""
        with self._queue_changed:
            for ticket in self._queue:
                ticket.cancelled.set()
            self._engine = None
            self.draft = None
            self._slots = CacheSlots()  # not emptied, as a caller may be using them in its last step

    @contextmanager
    def _turn(self, cancelled: threading.Event) -> Iterator[None]:
        """Waits until the caller has the engine, or is cancelled."""
        ticket = _Ticket(cancelled)
        try:
            with self._queue_changed:
                self._queue.append(ticket)
                while self._queue[0] is not ticket and not cancelled.is_set():
                    self._queue_changed.wait(_TICK_SECONDS)
                if self._queue[0] is ticket:
                    self._turns_taken += 1
            yield
        finally:
            with self._queue_changed:
                self._queue.remove(ticket)
                self._queue_changed.notify_all()

    def _with_cache(self, slot: SlotRequest, work: Work[T]) -> Generator[T, None, None]:
        engine = self.engine
        if isinstance(engine, CacheSaver):
            self._slots.prepare(engine, slot)

        while True:
            try:
                yield from work(engine)
                return
            except Exception as error:
                if not (lacks_memory(error) and self._free_memory(error)):
                    raise

    def _free_memory(self, error: Exception) -> bool:
        """Lets go of something that only saves time, and tells whether there was any such thing."""
        if self._slots.clear():
            return True
        if self.draft is None or self.draft.failure:
            return False
        self.draft.give_up(error)
        return True
