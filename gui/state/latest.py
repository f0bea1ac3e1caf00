"""Work that each key press asks for again."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from gui.worker import Worker

T = TypeVar("T")


class LatestJob(Generic[T]):
    """Runs away from the window's thread, one job at a time, and reports only the latest."""

    def __init__(self, worker: Worker, show: Callable[[T], None]) -> None:
        self._worker = worker
        self._show = show
        self.wanted: Callable[[], T] | None = None
        self._is_running = False

    def start(self, work: Callable[[], T]) -> None:
        self.wanted = work
        if not self._is_running:
            self._is_running = True
            self._worker.elsewhere(work).add_done_callback(lambda done: self._finish(work, done))

    def cancel(self) -> None:
        self.wanted = None

    def _finish(self, work: Callable[[], T], done: asyncio.Future[T]) -> None:
        self._is_running = False
        if self.wanted is work:
            self.wanted = None
            self._show(done.result())
        elif self.wanted:
            self.start(self.wanted)
