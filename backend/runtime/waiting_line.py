"""A line of callers, each of which waits on its own thread until it is served."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from backend.runtime.cache_slots import SlotRequest

_TICK_SECONDS = 0.05  # how often a caller that waits looks whether it has been cancelled


@dataclass(eq=False)
class Ticket:
    slot: SlotRequest
    cancelled: threading.Event
    has_short_prompt: bool = False
    has_read_prompt: bool = False


# Whether the first in line can be served beside those who are being served already.
HasRoom = Callable[[Ticket, list[Ticket]], bool]


class WaitingLine:
    """Callers are served in the order in which they come, except that guests let the user's chats pass."""

    def __init__(self, has_room: HasRoom = lambda _first, _served: False) -> None:
        self.turns_taken = 0
        self._has_room = has_room
        self._waiting: list[Ticket] = []
        self._served: list[Ticket] = []
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._waiting) + len(self._served)

    @contextmanager
    def turn(self, ticket: Ticket) -> Iterator[None]:
        """Waits until the ticket is served, or is cancelled."""
        try:
            with self._changed:
                self._waiting.append(ticket)
                self._waiting.sort(key=lambda waiting: waiting.slot.is_guest)
                while not (ticket.cancelled.is_set() or self._serve(ticket)):
                    self._changed.wait(_TICK_SECONDS)
            yield
        finally:
            with self._changed:
                (self._served if ticket in self._served else self._waiting).remove(ticket)
                self._changed.notify_all()

    def note_prompt_read(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.has_read_prompt = True
            self._changed.notify_all()

    def cancel_all(self) -> None:
        with self._changed:
            for ticket in (*self._served, *self._waiting):
                ticket.cancelled.set()

    def _serve(self, ticket: Ticket) -> bool:
        """Tells whether its turn has come."""
        if self._waiting[0] is not ticket or (self._served and not self._has_room(ticket, self._served)):
            return False
        self._waiting.remove(ticket)
        self._served.append(ticket)
        self.turns_taken += 1
        return True
