"""A chat as a flat run of sections, which each document format lays out in its own way, and the way back."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from backend.chat.chat import Chat, one_line
from backend.chat.endings import describe_ending
from backend.chat.events import FinishReason
from backend.chat.message import Message
from backend.chat.parts import Attachment, Image, TextPart, ToolCall, ToolResult
from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.limits import check_record_size
from backend.transcripts.times import moment

# The kinds of section that are read back. People also type these by hand.
KINDS = ("system", "user", "assistant", "reasoning", "file")
# The kinds that a document shows but does not hold in full, and what an import counts them as.
SHOWN_ONLY = {"attached image": "images", "tool call": "tool calls", "tool result": "tool results"}
# The kinds whose text is data, and is shown as code.
VERBATIM_KINDS = ("file", "tool call", "tool result")

_SEPARATOR = " · "
# What a section counts towards the limit beside its text, so that endless empty ones meet it too.
_SECTION_OVERHEAD = 100


class Section(NamedTuple):
    """Files, images and reasoning come just before their message, and tool calls after it."""

    kind: str  # one of KINDS or SHOWN_ONLY; "title", which begins a chat; or "" for what no one said
    text: str
    note: str = ""  # one line: the name of a file or tool, or a message's time, model and ending


def sections_of(chat: Chat) -> Iterator[Section]:
    yield Section("title", one_line(chat.title) or "New chat")
    if chat.settings.system_prompt:
        yield Section("system", chat.settings.system_prompt)
    for message in chat.messages:
        yield from _sections_before(message)
        yield from _spoken_sections(message)


def sections_of_all(chats: Iterable[Chat]) -> Iterator[Section]:
    for chat in chats:
        yield from sections_of(chat)


def _sections_before(message: Message) -> Iterator[Section]:
    for part in message.parts:
        if isinstance(part, Attachment):
            yield Section("file", part.text, one_line(part.name))
        elif isinstance(part, Image):
            description = f"{part.media_type}, {len(part.data):,} bytes. The JSON export holds the image."
            yield Section("attached image", description, one_line(part.name))
    if message.reasoning:
        yield Section("reasoning", message.reasoning)


def _spoken_sections(message: Message) -> Iterator[Section]:
    """The text, the tool calls and their results, in the order in which they were written."""
    parts = [part for part in message.parts if isinstance(part, TextPart | ToolCall | ToolResult)]
    speaker = "tool result" if message.role == "tool" else message.role
    note = _note_on(message)
    starts_with_text = bool(parts) and isinstance(parts[0], TextPart)
    if message.role != "tool" and not starts_with_text:
        yield Section(speaker, "", note)

    for part in parts:
        match part:
            case TextPart():
                yield Section(speaker, part.text, note)
            case ToolCall():
                yield Section("tool call", part.arguments, one_line(part.name))
            case ToolResult():
                yield Section("tool result", part.text, _note(part.name, "failed" if part.is_error else ""))


def _note_on(message: Message) -> str:
    time = message.created.astimezone().isoformat(" ", "seconds")
    model = message.model or ""
    if Path(model).is_absolute():  # a shared page should show no folders
        model = Path(model).name

    ended_early = message.ending is not None and message.ending.reason is not FinishReason.END_OF_TURN
    if message.model and (ended_early or message.is_unfinished):
        return _note(time, model, describe_ending(message.ending))
    return _note(time, model)


def _note(*facts: str) -> str:
    return _SEPARATOR.join(one_line(fact) for fact in facts if fact.strip())


def is_note(kind: str, text: str) -> bool:
    """Tells a note of ours from a first line in italics that someone typed."""
    if kind == "file" or kind in SHOWN_ONLY:
        return True
    return moment(text.partition(_SEPARATOR)[0]) is not None


def builders_from(sections: Iterable[Section]) -> Iterator[ChatBuilder]:
    """One for each chat in a document."""
    chat: _ChatSections | None = None
    for section in sections:
        if chat and section.kind == "title":
            yield chat.finish()
            chat = None
        if chat is None:
            chat = _ChatSections()
        chat.add(section)
    if chat:
        yield chat.finish()


class _ChatSections:
    def __init__(self) -> None:
        self._builder = ChatBuilder()
        self._turn = Turn()  # gathers files and reasoning until their message comes
        self._size = 0

    def add(self, section: Section) -> None:
        kind, text, note = section
        self._size += len(text) + _SECTION_OVERHEAD
        check_record_size(self._size)

        if kind == "title":
            self._builder.title = text
        elif kind == "file":
            self._turn.attachments.append(Attachment(note, text))
        elif kind == "reasoning":
            self._turn.reasoning = text
        elif kind in SHOWN_ONLY:
            self._builder.left_out[SHOWN_ONLY[kind]] += 1
        elif kind:
            self._add_message(section)
        elif text.strip():
            self._builder.left_out["speakerless passages"] += 1

    def _add_message(self, section: Section) -> None:
        time, _, other_facts = section.note.partition(_SEPARATOR)
        self._turn.role = section.kind
        self._turn.text = section.text
        self._turn.created = moment(time)
        self._turn.model = other_facts.partition(_SEPARATOR)[0]
        self._builder.append(self._turn)
        self._turn = Turn()

    def finish(self) -> ChatBuilder:
        """A file or reasoning that no message follows becomes one."""
        if self._turn.attachments or self._turn.reasoning:
            self._turn.role = "user" if self._turn.attachments else "assistant"
            self._builder.append(self._turn)
        return self._builder
