"""Carries what the threads of one request have written to the event loop."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from backend.api.dialects.writer import Accepted, Ended
from backend.api.errors import ApiError
from backend.chat.events import Event

# Each time that the loop wakes, it takes a core from the engine. So a stream is sent in batches.
_SECONDS_BETWEEN_BATCHES = 0.05


class Letter(NamedTuple):
    choice: int  # which of the request's replies it is about
    content: Accepted | Event | Ended | ApiError


class Inbox:
    """Posting never waits, so a client that stops reading holds up no thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._letters: deque[Letter] = deque()
        self._bell = asyncio.Event()
        self._rings_for_any = False

    def post(self, letter: Letter) -> None:
        """Safe from any thread."""
        self._letters.append(letter)
        if self._rings_for_any or isinstance(letter.content, Ended | ApiError):
            self._rings_for_any = False
            with suppress(RuntimeError):  # the server has stopped
                self._loop.call_soon_threadsafe(self._bell.set)

    async def until_an_end(self) -> list[Letter]:
        """All letters, once a reply has ended or failed."""
        await self._wait_for_bell()
        return self._take()

    async def until_any(self, patience: float) -> list[Letter]:
        """Empty if nothing comes for so many seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                self._rings_for_any = True
                while not self._letters:
                    await self._wait_for_bell()
                    self._rings_for_any = True
        self._rings_for_any = False
        return self._take()

    async def let_letters_gather(self) -> None:
        """A short pause, unless a reply ends or fails."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_BETWEEN_BATCHES):
                await self._wait_for_bell()

    async def _wait_for_bell(self) -> None:
        await self._bell.wait()
        self._bell.clear()

    def _take(self) -> list[Letter]:
        return [self._letters.popleft() for _ in range(len(self._letters))]
