"""Reads and writes the user's files away from the window's thread."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from backend import CaesuraError, CancelledError
from gui.state.notices import Notice, Notices
from gui.worker import Worker

T = TypeVar("T")


class Progress:
    """A notice with a bar and Cancel. `report` is safe on any thread."""

    def __init__(self, worker: Worker, notices: Notices, text: str) -> None:
        self.cancelled = threading.Event()
        self._worker, self._notices, self._percent = worker, notices, 0
        self._notice = Notice(
            f"work {id(self)}", text, False, "Cancel", self.cancelled.set, stays=True, has_bar=True
        )
        notices.show(self._notice)

    def report(self, share: float) -> None:
        if (percent := int(100 * share)) != self._percent:
            self._percent = percent
            self._worker.mailbox.post(self._notices.progressed.emit, self._notice.topic, percent)

    def end(self) -> None:
        self._notices.dismiss(self._notice.topic)


class FileWork:
    def __init__(self, worker: Worker, notices: Notices) -> None:
        self._worker, self._notices = worker, notices

    def progress(self, text: str) -> Progress:
        self._notices.dismiss("file")
        return Progress(self._worker, self._notices, text)

    def run(
        self,
        work: Callable[[], T],
        then: Callable[[T], None],
        choose_again: Callable[[], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        def finish(future: asyncio.Future[T]) -> None:
            if progress:
                progress.end()
            try:
                then(future.result())
            except CancelledError:
                pass
            except CaesuraError as error:
                self._notices.show(Notice("file", str(error), True, "Choose another…", choose_again))

        self._worker.elsewhere(work).add_done_callback(finish)
