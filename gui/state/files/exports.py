"""Saves chats as files, away from the window's thread."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from backend import CancelledError, Chat
from backend.chat.chat import snapshot
from backend.storage.store import Store
from gui.state.chats.chats import Chats
from gui.state.files.file_work import FILE_TOPIC, ChooseAgain, FileWork, Progress
from gui.state.notices import Notice, Notices
from gui.state.saving.history import History
from gui.state.saving.saver import Saver

SavePdf = Callable[[Chat, Path], None]  # drawing a PDF takes Qt, so the backend cannot


class Exports:
    def __init__(self, chats: Chats, saver: Saver, files: FileWork, notices: Notices) -> None:
        self._chats = chats
        self._history = saver.history
        self._files = files
        self._notices = notices

    def save(
        self,
        chat_ids: list[str],
        path: Path,
        suffix: str,
        choose_again: ChooseAgain,
        save_pdf: SavePdf | None = None,
    ) -> None:
        """`path` is a folder if each chat is to have a file of its own."""
        self._chats.collect_edits.emit()
        snapshots = self._snapshots_of(chat_ids)
        progress = self._files.progress(f"saving {path.name}")

        def write() -> None:
            chats = _read_chats(chat_ids, snapshots, self._history, progress)
            _write_chats(chats, path, suffix, save_pdf)

        def confirm(_: None) -> None:
            what = path.name if len(chat_ids) == 1 else f"{len(chat_ids):,} chats in {path.name}"
            self._notices.show(Notice(FILE_TOPIC, f"Saved {what}."))

        self._files.run(write, confirm, choose_again, progress)

    def _snapshots_of(self, chat_ids: list[str]) -> dict[str, Chat]:
        """Of the chats in memory, which may be ahead of the store, and are all there is on a full disk."""
        in_memory = self._chats.in_memory()
        in_memory[self._chats.current.id] = self._chats.current
        return {chat_id: snapshot(in_memory[chat_id]) for chat_id in chat_ids if chat_id in in_memory}


def _read_chats(
    chat_ids: list[str], snapshots: dict[str, Chat], history: History, progress: Progress
) -> Iterator[Chat]:
    """One at a time. The store is opened only for a chat that has no snapshot, since it may be unusable."""
    with ExitStack() as clean_up:
        store = None
        for done, chat_id in enumerate(chat_ids):
            if progress.cancelled.is_set():
                raise CancelledError
            progress.report(done / len(chat_ids))
            chat = snapshots.get(chat_id)
            if chat is None:
                if store is None:
                    store = Store(history.path, frozen=bool(history.problem))
                    clean_up.enter_context(closing(store))
                chat = store.load(chat_id)
            if chat:
                yield chat


def _write_chats(chats: Iterator[Chat], path: Path, suffix: str, save_pdf: SavePdf | None) -> None:
    from backend.transcripts import writing

    if path.is_dir():
        writing.save_each(chats, path, suffix, save_pdf)
    elif save_pdf:
        save_pdf(next(chats), path)
    else:
        writing.save(chats, path, suffix)
