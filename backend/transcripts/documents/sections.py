"""A chat as a flat run of sections, which each document format lays out in its own way."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from backend.chat.chat import Chat
from backend.chat.endings import describe_ending
from backend.chat.events import FinishReason
from backend.chat.message import Attachment
from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.limits import MAX_RECORD_CHARACTERS, record_too_large
from backend.transcripts.values import moment

KINDS = ("system", "user", "assistant", "reasoning", "file")
_SEPARATOR = " · "


class Section(NamedTuple):
    """Reasoning and files come just before their message."""

    kind: str  # one of KINDS, or "title", which begins a chat, or "" for what no one said
    text: str
    note: str = ""  # one line: a file's name, or a message's time, model and ending


def one_line(text: str) -> str:
    return " ".join(text.split())


def sections_of(chat: Chat) -> Iterator[Section]:
    yield Section("title", one_line(chat.title) or "New chat")
    if chat.settings.system_prompt:
        yield Section("system", chat.settings.system_prompt)
    for message in chat.messages:
        yield from (Section("file", file.text, one_line(file.name)) for file in message.attachments)
        if message.reasoning:
            yield Section("reasoning", message.reasoning)
        model = message.model or ""
        if Path(model).is_absolute():  # a shared page should show no folders
            model = Path(model).name
        notes = [message.created.astimezone().isoformat(" ", "seconds"), one_line(model)]
        ending = message.ending
        if message.model and (
            message.is_unfinished or (ending and ending.reason is not FinishReason.END_OF_TURN)
        ):
            notes.append(one_line(describe_ending(ending)))
        yield Section(message.role, message.text, _SEPARATOR.join(filter(None, notes)))


def builders_from(sections: Iterable[Section]) -> Iterator[ChatBuilder]:
    builder = None
    turn = Turn()
    size = 0
    for kind, text, note in sections:
        if builder and kind == "title":
            yield _with_last(turn, builder)
            builder = None
            turn = Turn()
            size = 0
        builder = builder or ChatBuilder()
        if (size := size + len(text) + 100) > MAX_RECORD_CHARACTERS:
            raise record_too_large()
        if kind == "title":
            builder.title = text
        elif not kind:
            builder.left_out["speakerless passages"] += bool(text.strip())
        elif kind == "file":
            turn.attachments.append(Attachment(note, text))
        elif kind == "reasoning":
            turn.reasoning = text
        else:
            when, model, *_ = [*note.split(_SEPARATOR), ""]
            turn.role = kind
            turn.text = text
            turn.created = moment(when)
            turn.model = model
            builder.append(turn)
            turn = Turn()
    if builder:
        yield _with_last(turn, builder)


def _with_last(turn: Turn, builder: ChatBuilder) -> ChatBuilder:
    """A file or reasoning that no message follows becomes one."""
    if turn.attachments or turn.reasoning:
        turn.role = "user" if turn.attachments else "assistant"
        builder.append(turn)
    return builder


def is_note(kind: str, text: str) -> bool:
    return kind == "file" or moment(text.partition(_SEPARATOR)[0]) is not None


def lines_of(file: TextIO) -> Iterator[str]:
    for line in iter(lambda: file.readline(MAX_RECORD_CHARACTERS), ""):
        yield line.removesuffix("\n")


class Body:
    """A section's lines. Ours all have a margin; lines without one were typed by hand, and are kept too."""

    def __init__(self, margin: str) -> None:
        self._margin = margin
        self._size = 0
        self._lines: list[str] = []
        self._blank_lines = 0
        self.is_typed = False  # then a line that looks like a title is part of it

    def add(self, line: str) -> None:
        if (size := self._size + len(line) + 50) > MAX_RECORD_CHARACTERS:
            raise record_too_large()
        self._size = size
        if not line:
            self._blank_lines += 1
            return
        mark = self._margin.rstrip() or self._margin
        has_margin = line.startswith(mark)
        self.is_typed |= not has_margin
        # Where the margin is visible, it is also on our blank lines, so an editor has added any other.
        blanks = self._blank_lines if self._lines and not (has_margin and mark.strip()) else 0
        bare = line.removeprefix(self._margin) if line.startswith(self._margin) else line.removeprefix(mark)
        self._lines += [*[""] * blanks, bare]
        self._blank_lines = 0

    @property
    def text(self) -> str:
        return "\n".join(self._lines)
