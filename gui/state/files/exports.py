"""Saves chats as files, away from the window's thread."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from backend import CancelledError, Chat
from backend.chat.chat import snapshot
from backend.storage.store import Store
from gui.state.chats.chats import Chats
from gui.state.files.file_work import FileWork
from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver

SavePdf = Callable[[Chat, Path], None]


class Exports:
    def __init__(self, chats: Chats, saver: Saver, files: FileWork, notices: Notices) -> None:
        self._chats = chats
        self._saver = saver
        self._files = files
        self._notices = notices

    def save(
        self,
        chat_ids: list[str],
        path: Path,
        suffix: str,
        choose_again: Callable[[], None],
        save_pdf: SavePdf | None = None,
    ) -> None:
        """`path` is a folder if each chat is to have a file of its own."""
        self._chats.collect_edits.emit()
        # What is in memory may be ahead of the store, and is all there is when the disk is full.
        known = self._chats.in_memory() | {self._chats.current.id: self._chats.current}
        in_memory = {key: snapshot(known[key]) for key in chat_ids if key in known}
        history = self._saver.history
        progress = self._files.progress(f"saving {path.name}")

        def chats() -> Iterator[Chat]:
            with ExitStack() as stack:
                store = None
                for done, chat_id in enumerate(chat_ids):
                    if progress.cancelled.is_set():
                        raise CancelledError
                    progress.report(done / len(chat_ids))
                    if chat_id not in in_memory:
                        store = store or stack.enter_context(
                            closing(Store(history.path, frozen=bool(history.problem)))
                        )
                    yield from filter(None, [in_memory.get(chat_id) or (store and store.load(chat_id))])

        def work() -> None:
            from backend.transcripts import writing

            if path.is_dir():
                writing.save_each(chats(), path, suffix, save_pdf)
            elif save_pdf:
                save_pdf(next(chats()), path)
            else:
                writing.save(chats(), path, suffix)

        text = (
            f"Saved {path.name}." if len(chat_ids) == 1 else f"Saved {len(chat_ids):,} chats in {path.name}."
        )
        self._files.run(work, lambda _: self._notices.show(Notice("file", text)), choose_again, progress)
