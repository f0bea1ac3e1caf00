"""The unsent message of a chat, and the files that are attached to it."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, Chat, Message
from backend.chat.parts import Attachment
from gui.state.chats.chats import Chats
from gui.state.files.file_work import FileWork
from gui.state.notices import Notice, Notices

MOST_FILES = 10

_FileNotes = dict[Attachment, tuple[str, ...]]  # for each file, what of it the model will not get


def has_draft(chat: Chat) -> bool:
    return bool(chat.draft.strip() or chat.draft_attachments)


def return_to_draft(chat: Chat, message: Message) -> None:
    """Puts a message's text and files ahead of anything that has been typed or attached since."""
    texts = [text for text in (message.text, chat.draft) if text]
    chat.draft = "\n\n".join(texts)
    chat.draft_attachments = _without_repeats(*message.attachments, *chat.draft_attachments)


@dataclass
class _ReadFiles:
    files: list[Attachment] = field(default_factory=list)
    notes: _FileNotes = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    names_past_limit: list[str] = field(default_factory=list)


class Draft(QObject):
    """The open chat's draft. Its text is set through `Chats.set_draft`."""

    files_changed = Signal()

    def __init__(self, chats: Chats, files: FileWork, notices: Notices) -> None:
        super().__init__()
        self._chats = chats
        self._files = files
        self._notices = notices
        self._notes: dict[str, _FileNotes] = {}  # by chat id
        chats.opened.connect(self.files_changed)
        chats.draft_replaced.connect(self.files_changed)
        chats.draft_replaced.connect(self._withdraw_old_notes)

    @property
    def has_content(self) -> bool:
        return has_draft(self._chats.current)

    def attach(self, paths: list[Path]) -> None:
        """Reads the files in the background, for the chat that is open now."""
        self._files.run(partial(_read_files, paths), partial(self._add, self._chats.current))

    def add_file(self, file: Attachment) -> None:
        self._add(self._chats.current, _ReadFiles([file]))

    def detach(self, file: Attachment) -> None:
        chat = self._chats.current
        self._set_files(chat, tuple(other for other in chat.draft_attachments if other != file))
        self._withdraw_old_notes()

    def _add(self, chat: Chat, read: _ReadFiles) -> None:
        repeated = [file for file in read.files if file in chat.draft_attachments]
        files = _without_repeats(*chat.draft_attachments, *read.files)
        self._set_files(chat, files[:MOST_FILES])
        self._notes.setdefault(chat.id, {}).update(read.notes)

        refusals = list(read.refusals)
        left_out = [file.name for file in files[MOST_FILES:]] + read.names_past_limit
        if left_out:
            refusals.append(
                f"A message takes {MOST_FILES} files, so {left_out[0]} and any after it are left out."
            )
        remarks = [f"{file.name} is attached already." for file in repeated]
        self._show_notes(chat, refusals + remarks, is_error=bool(refusals))

    def _set_files(self, chat: Chat, files: tuple[Attachment, ...]) -> None:
        if files != chat.draft_attachments:
            chat.draft_attachments = files
            self._chats.record(chat)
            self._chats.draft_edited.emit()
            self.files_changed.emit()

    def _show_notes(self, chat: Chat, first_lines: list[str], is_error: bool = False) -> None:
        """One notice holds the `first_lines`, and then the notes on all the files that are still attached."""
        known = self._notes.pop(chat.id, {})
        notes = {file: known[file] for file in chat.draft_attachments if known.get(file)}
        if notes:
            self._notes[chat.id] = notes
        lines = list(first_lines)
        for notes_on_file in notes.values():
            lines.extend(notes_on_file)
        topic = _notes_topic(chat)
        self._notices.dismiss(topic)
        if lines:
            self._notices.show(
                Notice(topic, "\n".join(lines), is_error=is_error, stays=True, chat_id=chat.id)
            )

    def _withdraw_old_notes(self) -> None:
        """Takes the notes on files that have been sent or removed out of the notice."""
        chat = self._chats.current
        if _notes_topic(chat) in self._notices.showing:
            self._show_notes(chat, [])


def _read_files(paths: list[Path]) -> _ReadFiles:
    from backend.documents import read_attachment

    result = _ReadFiles(names_past_limit=[path.name for path in paths[MOST_FILES:]])
    for path in paths[:MOST_FILES]:
        try:
            reading = read_attachment(path)
        except CaesuraError as error:
            result.refusals.append(str(error))
        else:
            result.files.append(reading.attachment)
            result.notes[reading.attachment] = reading.notes
    return result


def _without_repeats(*files: Attachment) -> tuple[Attachment, ...]:
    return tuple(dict.fromkeys(files))


def _notes_topic(chat: Chat) -> str:
    return f"attaching in {chat.id}"
