"""Brings transcript files into the library, away from the window's thread."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError
from backend.storage.store import Store
from gui.state.chats.chats import Chats
from gui.state.files.file_work import FileWork
from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver
from gui.worker import Worker

if TYPE_CHECKING:  # the readers are imported on the thread that needs them
    from backend.importing import Outcome

_NOTES_SHOWN = 3


class Imports(QObject):
    details_asked = Signal(str)

    def __init__(self, worker: Worker, chats: Chats, saver: Saver, files: FileWork, notices: Notices) -> None:
        super().__init__()
        self._worker = worker
        self._chats = chats
        self._saver = saver
        self._files = files
        self._notices = notices

    def open(self, paths: list[Path], choose_again: Callable[[], None] | None = None) -> None:
        self._start(paths, None, choose_again)

    def restore(self, damaged: Path | None, backups: list[Path]) -> None:
        self._start(backups, damaged, None)

    def open_or(self, paths: list[Path], otherwise: Callable[[list[Path]], None]) -> None:
        """For dropped files: opens the transcripts among them."""

        def is_transcript(path: Path) -> bool:
            from backend.importing import reader_for

            with suppress(CaesuraError):
                return next(iter(reader_for(path)), None) is not None
            return (
                path.suffix.lower() == ".zip"
            )  # it cannot be attached, and the import will say what is wrong

        def share_out(transcripts: list[Path]) -> None:
            if transcripts:
                self.open(transcripts)
            if others := [path for path in paths if path not in transcripts]:
                otherwise(others)

        self._files.run(lambda: list(filter(is_transcript, paths)), share_out)

    def _start(
        self, paths: list[Path], damaged: Path | None, choose_again: Callable[[], None] | None
    ) -> None:
        self._saver.flush()
        what = "the backup" if damaged else paths[0].name if len(paths) == 1 else f"{len(paths):,} files"
        store_path = self._saver.history.path
        progress = self._files.progress(f"importing {what}")

        def work() -> "Outcome":
            return _import(store_path, paths, damaged, progress.report, progress.cancelled)

        self._files.run(
            work, partial(self._finish, self._chats.current.id, choose_again), choose_again, progress
        )

    def _finish(self, was_open: str, choose_again: Callable[[], None] | None, outcome: "Outcome") -> None:
        from backend.importing import merge

        self._saver.merge_preferences()
        for chat_id, chat in self._chats.in_memory().items():
            if (
                chat_id in outcome.extended
                and (stored := self._saver.store.load(chat_id))
                and merge(chat, stored)
            ):
                self._chats.record(chat)
                self._chats.branch_changed.emit()
        self._chats.reload_list()
        if outcome.latest_id:
            is_single = outcome.added + len(outcome.extended) + outcome.known == 1
            if is_single and self._chats.current.id == was_open:
                self._chats.open(outcome.latest_id)
            more = (
                partial(self.details_asked.emit, "\n".join(outcome.notes))
                if len(outcome.notes) > _NOTES_SHOWN
                else None
            )
            text = "\n".join([outcome.summary, *outcome.notes[:_NOTES_SHOWN]])
            summary = Notice("imported", text, False, "Show all", more, stays=bool(outcome.notes))
            self._notices.show_here(summary)
        if outcome.error:
            failure = Notice("file", outcome.error[:1500], True, "Choose another…", choose_again)
            self._notices.show_here(failure)


def _import(
    store_path: Path,
    paths: list[Path],
    damaged: Path | None,
    report: Callable[[float], None],
    cancel: threading.Event,
) -> "Outcome":
    from backend.importing import import_files

    with closing(Store(store_path)) as store:
        rescued = import_files(store, [damaged], report, cancel) if damaged else None
        outcome = import_files(store, paths, report, cancel)
    if rescued:
        outcome.added = outcome.added + rescued.added
        outcome.known = 0
        outcome.latest_id = outcome.latest_id or rescued.latest_id
        if not outcome.latest_id:
            outcome.error = (
                outcome.error
                or "Nothing could be read from the damaged history; keep that file for an expert."
            )
    return outcome
