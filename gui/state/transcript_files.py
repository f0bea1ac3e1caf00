"""Saves the open chat to a file, and opens such files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from backend import Chat
from backend.chat.chat import snapshot
from backend.chat.message import new_id
from backend.transcripts.files import open_transcript, save_transcript
from gui.state.chats import Chats
from gui.state.file_work import FileWork
from gui.state.notices import Notice, Notices


class TranscriptFiles:
    def __init__(self, files: FileWork, chats: Chats, notices: Notices) -> None:
        self._files, self._chats, self._notices = files, chats, notices

    def save(self, path: Path, as_json: bool, choose_again: Callable[[], None]) -> None:
        self._chats.collect_edits.emit()
        chat = snapshot(self._chats.current)
        saved = Notice("file", f"Saved {path.name}.")
        self._files.run(
            lambda: save_transcript(chat, path, as_json), lambda _: self._notices.show(saved), choose_again
        )

    def open(self, path: Path, choose_again: Callable[[], None]) -> None:
        def add_all(chats: list[Chat]) -> None:
            self._notices.dismiss("file")
            for chat in chats:
                known = self._chats.find(chat.id)
                self._chats.add(known if known == chat else replace(chat, id=new_id()) if known else chat)

        self._files.run(lambda: open_transcript(path), add_all, choose_again)
