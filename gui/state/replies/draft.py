"""The files attached to the unsent message, and how much of the context all of it would take."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, Chat
from backend.chat.chat import snapshot
from backend.chat.message import Attachment
from backend.loading.defaults import settings_in_effect
from gui.state.chats.chats import Chats
from gui.state.files.file_work import FileWork
from gui.state.latest import LatestJob
from gui.state.models.model import ModelState
from gui.state.notices import Notice, Notices
from gui.state.replies.replies import Replies
from gui.worker import Worker

MOST_FILES = 10
_COUNTED_CHARACTERS = 200_000


@dataclass
class _ReadFiles:
    files: list[Attachment] = field(default_factory=list)
    notes: dict[Attachment, tuple[str, ...]] = field(default_factory=dict)  # on what the model will not get
    refusals: list[str] = field(default_factory=list)
    not_read: list[str] = field(default_factory=list)  # the names of those past the limit


def _read_files(paths: list[Path]) -> _ReadFiles:
    from backend.documents import read_attachment

    result = _ReadFiles(not_read=[path.name for path in paths[MOST_FILES:]])
    for path in paths[:MOST_FILES]:
        try:
            reading = read_attachment(path)
        except CaesuraError as error:
            result.refusals.append(str(error))
        else:
            result.files.append(reading.attachment)
            result.notes[reading.attachment] = reading.notes
    return result


def _topic_in(chat: Chat) -> str:
    return f"attaching in {chat.id}"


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
        self._worker = worker
        self._chats = chats
        self._model = model
        self._files = files
        self._notices = notices
        self.history_tokens = self.text_tokens = 0
        self.file_tokens: dict[Attachment, int] = {}
        self._history, self._text, self._attached = (
            LatestJob(worker, partial(self._store, name))
            for name in ("history_tokens", "text_tokens", "file_tokens")
        )
        self._replies = replies
        self._notes: dict[str, dict[Attachment, tuple[str, ...]]] = {}  # by chat, for the files in its draft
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
        chats.draft_replaced.connect(self._withdraw_notes)
        self._measure_files()

    @property
    def context_length(self) -> int | None:
        info = self._model.info
        return settings_in_effect(self._chats.current.settings, info).context_length if info else None

    @property
    def own_tokens(self) -> int:
        return self.text_tokens + sum(self.file_tokens.values())

    def attach(self, paths: list[Path]) -> None:
        self._files.run(partial(_read_files, paths), partial(self._add, self._chats.current))

    def add_file(self, file: Attachment) -> None:
        self._add(self._chats.current, _ReadFiles([file]))

    def detach(self, file: Attachment) -> None:
        chat = self._chats.current
        self._set_files(chat, tuple(other for other in chat.draft_attachments if other != file))
        self._withdraw_notes()

    def _add(self, chat: Chat, read: _ReadFiles) -> None:
        twice = [f"{file.name} is attached already." for file in read.files if file in chat.draft_attachments]
        refusals = read.refusals
        files = list(dict.fromkeys([*chat.draft_attachments, *read.files]))
        if extra := [file.name for file in files[MOST_FILES:]] + read.not_read:
            refusals.append(
                f"A message takes {MOST_FILES} files, so {extra[0]} and any after it are left out."
            )
        self._set_files(chat, tuple(files[:MOST_FILES]))
        self._notes[chat.id] = self._notes.get(chat.id, {}) | read.notes
        self._show_notes(chat, [*refusals, *twice], is_error=bool(refusals))

    def _show_notes(self, chat: Chat, first: list[str], is_error: bool = False) -> None:
        """One notice holds the notes on all the files that are still attached, after the `first` lines."""
        known = self._notes.pop(chat.id, {})
        notes = {file: known[file] for file in chat.draft_attachments if known.get(file)}
        if notes:
            self._notes[chat.id] = notes
        self._notices.dismiss(_topic_in(chat))
        if text := "\n".join(chain(first, *notes.values())):
            self._notices.show(Notice(_topic_in(chat), text, is_error, stays=True, chat_id=chat.id))

    def _withdraw_notes(self) -> None:
        """Those on files that have been sent or removed."""
        if _topic_in(self._chats.current) in self._notices.showing:
            self._show_notes(self._chats.current, [])

    def _set_files(self, chat: Chat, files: tuple[Attachment, ...]) -> None:
        if files != chat.draft_attachments:
            chat.draft_attachments = files
            self._chats.record(chat)
            self._chats.draft_edited.emit()
            self._measure_files()

    def _count(self, text: str) -> int:
        """An estimate without a model, and for the part of a long text that would take long to count."""
        start = text[:_COUNTED_CHARACTERS]
        model = self._worker.model
        return round(
            (model.count_tokens(start) if model else len(start) / 4) * len(text) / max(1, len(start))
        )

    def _measure_history(self) -> None:
        chat = self._chats.current
        if not self._model.info or self._replies.is_writing_in(chat):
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
