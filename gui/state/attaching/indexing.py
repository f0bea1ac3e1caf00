"""Indexes the open chat's long documents in the background. A question can be sent at any time."""

import threading
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, CancelledError
from backend.chat.parts import Attachment
from backend.progress import LoadProgress, Reporter
from gui.state.attaching.embedding import Embedding
from gui.state.attaching.fit import DocumentFit
from gui.state.chats.chats import Chats
from gui.state.files.file_work import FileWork
from gui.worker import Worker

Documents = tuple[Attachment, ...]


class Stage(Enum):
    IDLE = auto()  # there is nothing to index, or it is done
    RUNNING = auto()
    STOPPED = auto()  # by the user or by an error


class Indexing(QObject):
    """Leaving the chat pauses the work, and coming back takes it up where it was."""

    changed = Signal()

    def __init__(
        self, worker: Worker, chats: Chats, fit: DocumentFit, embedding: Embedding, files: FileWork
    ) -> None:
        super().__init__()
        self._worker = worker
        self._chats = chats
        self._fit = fit
        self._embedding = embedding
        self._files = files
        self.stage = Stage.IDLE
        self.percent = 0
        self._documents: Documents = ()
        self._cancel = threading.Event()
        self._stopped_in: set[str] = set()  # the ids of the chats in which the user has cancelled it
        fit.changed.connect(self._follow_documents)
        embedding.changed.connect(self.start)

    def start(self) -> None:
        self._stopped_in.discard(self._chats.current.id)
        self.abandon()
        self._show(Stage.IDLE)
        if not self._documents:
            return
        self._cancel = threading.Event()
        keep = not self._chats.is_temporary(self._chats.current.id)
        self._files.run(
            partial(self._index, self._documents, keep, self._cancel), partial(self._end, self._cancel)
        )
        self._embedding.offer_for(self._documents)

    def cancel(self) -> None:
        self._stopped_in.add(self._chats.current.id)
        self.abandon()
        self._show(Stage.STOPPED)

    def abandon(self) -> None:
        self._cancel.set()

    def _follow_documents(self) -> None:
        documents = self._fit.verdict.in_parts
        if documents == self._documents:
            return
        self._documents = documents
        if self._chats.current.id not in self._stopped_in:
            self.start()
        else:
            self.abandon()
            self._show(Stage.STOPPED if documents else Stage.IDLE)

    def _index(self, documents: Documents, keep: bool, cancel: threading.Event) -> str:
        """Runs in the background, and gives what went wrong."""
        from backend.retrieval.library import library

        last_percent = None

        def pass_on(progress: LoadProgress) -> None:
            nonlocal last_percent
            percent = 100 * progress.done // progress.total if progress.total else 0
            if percent != last_percent:
                last_percent = percent
                self._worker.mailbox.post(self._on_progress, cancel, percent)

        try:
            library.index(documents, keep=keep, report=Reporter(pass_on, cancel))
        except CancelledError:
            pass
        except CaesuraError as error:
            return str(error)
        return ""

    def _on_progress(self, cancel: threading.Event, percent: int) -> None:
        if not cancel.is_set():
            self.percent = percent
            self._show(Stage.RUNNING)

    def _end(self, cancel: threading.Event, failure: str) -> None:
        if cancel.is_set():
            return
        self._show(Stage.STOPPED if failure else Stage.IDLE)
        if failure:
            self._files.show_failure(failure, choose_again=None)

    def _show(self, stage: Stage) -> None:
        self.stage = stage
        self.changed.emit()
