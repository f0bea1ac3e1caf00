"""The files attached to the unsent message, and how much of the context all of it would take."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, Chat
from backend.attachments import read_attachment
from backend.chat.chat import snapshot
from backend.chat.message import Attachment
from backend.models.defaults import settings_in_effect
from gui.state.chats import Chats
from gui.state.file_work import FileWork
from gui.state.latest import LatestJob
from gui.state.model import ModelState
from gui.state.notices import Notice, Notices
from gui.state.replies import Replies
from gui.worker import Worker

MOST_FILES = 10
_COUNTED_CHARACTERS = 200_000


class Draft(QObject):
    measured = Signal()
    files_changed = Signal()

    def __init__(
        self,
        worker: Worker,
        chats: Chats,
        model: ModelState,
        replies: Replies,
        files: FileWork,
        notices: Notices,
    ) -> None:
        super().__init__()
        self._worker, self._chats, self._model, self._files, self._notices = (
            worker,
            chats,
            model,
            files,
            notices,
        )
        self.history_tokens = self.text_tokens = 0
        self.file_tokens: dict[Attachment, int] = {}
        self._history, self._text, self._attached = (
            LatestJob(worker, partial(self._store, name))
            for name in ("history_tokens", "text_tokens", "file_tokens")
        )
        self._replies = replies
        for signal in (
            chats.opened,
            chats.branch_changed,
            chats.settings_changed,
            replies.changed,
            model.changed,
        ):
            signal.connect(self._measure_history)
        for signal in (chats.opened, chats.draft_replaced, model.changed):
            signal.connect(self._measure_text)
            signal.connect(self._measure_files)
        chats.draft_edited.connect(self._measure_text)
        self._measure_files()

    @property
    def context_length(self) -> int | None:
        info = self._model.info
        return settings_in_effect(self._chats.current.settings, info).context_length if info else None

    @property
    def own_tokens(self) -> int:
        return self.text_tokens + sum(self.file_tokens.values())

    def attach(self, paths: list[Path]) -> None:
        chat = self._chats.current

        def read_all() -> tuple[list[Attachment], list[str]]:
            files, refusals = [], []
            for path in paths[:MOST_FILES]:
                try:
                    files.append(read_attachment(path))
                except CaesuraError as error:
                    refusals.append(str(error))
            return files, refusals

        def add(result: tuple[list[Attachment], list[str]]) -> None:
            files, refusals = list(dict.fromkeys([*chat.draft_attachments, *result[0]])), result[1]
            if extra := [
                *(file.name for file in files[MOST_FILES:]),
                *(path.name for path in paths[MOST_FILES:]),
            ]:
                refusals.append(
                    f"A message takes {MOST_FILES} files, so {extra[0]} and any after it are left out."
                )
            self._set_files(chat, tuple(files[:MOST_FILES]))
            self._notices.dismiss("attaching")
            if refusals:
                self._notices.show(Notice("attaching", "\n".join(refusals), is_error=True))

        self._files.run(read_all, add)

    def detach(self, file: Attachment) -> None:
        chat = self._chats.current
        self._set_files(chat, tuple(other for other in chat.draft_attachments if other != file))

    def _set_files(self, chat: Chat, files: tuple[Attachment, ...]) -> None:
        if files != chat.draft_attachments:
            chat.draft_attachments = files
            self._chats.record(chat)
            self._chats.draft_edited.emit()
            self._measure_files()

    def _count(self, text: str) -> int:
        """An estimate without a model, and for the part of a long text that would take long to count."""
        start, model = text[:_COUNTED_CHARACTERS], self._worker.model
        return round(
            (model.count_tokens(start) if model else len(start) / 4) * len(text) / max(1, len(start))
        )

    def _measure_history(self) -> None:
        chat = self._chats.current
        if not self._model.info or (self._replies.active and self._replies.active.chat is chat):
            return
        copy = snapshot(chat)

        def measure() -> int:
            with suppress(CaesuraError):  # sending will say what is wrong
                return model.tokens_in_use(copy) if (model := self._worker.model) else 0
            return 0

        self._history.start(measure)

    def _measure_text(self) -> None:
        self._text.start(partial(self._count, self._chats.current.draft))

    def _measure_files(self) -> None:
        files = self._chats.current.draft_attachments
        self.files_changed.emit()
        self._attached.start(lambda: {file: self._count(file.quoted) for file in files})

    def _store(self, name: str, value: object) -> None:
        setattr(self, name, value)
        self.measured.emit()
