"""Reads and writes the user's files away from the window's thread."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from backend import CaesuraError
from gui.state.notices import Notice, Notices
from gui.worker import Worker

T = TypeVar("T")


class FileWork:
    def __init__(self, worker: Worker, notices: Notices) -> None:
        self._worker, self._notices = worker, notices

    def run(
        self, work: Callable[[], T], then: Callable[[T], None], choose_again: Callable[[], None] | None = None
    ) -> None:
        def finish(future: asyncio.Future[T]) -> None:
            try:
                then(future.result())
            except CaesuraError as error:
                self._notices.show(Notice("file", str(error), True, "Choose another…", choose_again))

        self._worker.elsewhere(work).add_done_callback(finish)
