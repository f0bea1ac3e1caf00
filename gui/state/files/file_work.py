"""Reads and writes the user's files away from the window's thread."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, CancelledError
from gui.state.notices import Notice, Notices
from gui.worker import Worker

T = TypeVar("T")


class Progress:
    """A notice with a bar and Cancel. `report` is safe on any thread."""

    def __init__(self, worker: Worker, notices: Notices, doing: str) -> None:
        self.doing = doing  # such as "saving chats.json"
        self.cancelled = threading.Event()
        self._worker = worker
        self._notices = notices
        self._percent = 0
        self._topic = f"work {id(self)}"
        text = f"{doing[0].upper()}{doing[1:]}…"
        notices.show(Notice(self._topic, text, False, "Cancel", self.cancelled.set, stays=True, has_bar=True))

    def report(self, share: float) -> None:
        if (percent := int(100 * share)) != self._percent:
            self._percent = percent
            self._worker.mailbox.post(self._notices.progressed.emit, self._topic, percent)

    def end(self) -> None:
        self._notices.dismiss(self._topic)


class FileWork(QObject):
    ended = Signal()

    def __init__(self, worker: Worker, notices: Notices) -> None:
        super().__init__()
        self._worker = worker
        self._notices = notices
        self._running: dict[threading.Event, Progress | None] = {}  # each event is set when its work returns

    @property
    def long_work(self) -> str:
        """What is going on that the user is waiting for, if anything."""
        shown = filter(None, self._running.values())
        return next((progress.doing for progress in shown if not progress.cancelled.is_set()), "")

    def progress(self, doing: str) -> Progress:
        self._notices.dismiss("file")
        return Progress(self._worker, self._notices, doing)

    def run(
        self,
        work: Callable[[], T],
        then: Callable[[T], None],
        choose_again: Callable[[], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        returned = threading.Event()

        def attempt() -> T:
            try:
                return work()
            finally:
                returned.set()

        def finish(future: asyncio.Future[T]) -> None:
            del self._running[returned]
            if progress:
                progress.end()
            self.ended.emit()
            try:
                then(future.result())
            except CancelledError:
                pass
            except CaesuraError as error:
                self._notices.show_here(Notice("file", str(error), True, "Choose another…", choose_again))

        self._running[returned] = progress
        self._worker.elsewhere(attempt).add_done_callback(finish)

    def stop(self, timeout: float) -> None:
        """At exit: lets short work finish, and long work remove its half-written file."""
        deadline = time.monotonic() + timeout
        for progress in filter(None, self._running.values()):
            progress.cancelled.set()
        for returned in self._running:
            returned.wait(max(0, deadline - time.monotonic()))
