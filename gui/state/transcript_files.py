"""Saves the open chat to a file, and opens such files."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from backend import CaesuraError, Chat
from backend.chat.chat import snapshot
from backend.transcripts.files import open_transcript, save_transcript
from gui.state.chats import Chats
from gui.state.notices import Notice, Notices
from gui.worker import Worker

T = TypeVar("T")


class TranscriptFiles:
    def __init__(self, worker: Worker, chats: Chats, notices: Notices) -> None:
        self._worker, self._chats, self._notices = worker, chats, notices

    def save(self, path: Path, as_json: bool, choose_again: Callable[[], None]) -> None:
        self._chats.collect_edits.emit()
        chat = snapshot(self._chats.current)
        saved = Notice("file", f"Saved {path.name}.")
        self._run(
            lambda: save_transcript(chat, path, as_json), lambda _: self._notices.show(saved), choose_again
        )

    def open(self, path: Path, choose_again: Callable[[], None]) -> None:
        def add_all(chats: list[Chat]) -> None:
            self._notices.dismiss("file")
            for chat in chats:
                self._chats.add(chat)

        self._run(lambda: open_transcript(path), add_all, choose_again)

    def _run(
        self, work: Callable[[], T], then: Callable[[T], None], choose_again: Callable[[], None]
    ) -> None:
        def finish(future: asyncio.Future[T]) -> None:
            try:
                then(future.result())
            except CaesuraError as error:
                self._notices.show(Notice("file", str(error), True, "Choose another…", choose_again))

        self._worker.elsewhere(work).add_done_callback(finish)
