"""A chat as a flat run of sections, which each document format lays out in its own way, and the way back."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from backend.chat.chat import Chat, one_line
from backend.chat.endings import describe_ending
from backend.chat.events import FinishReason
from backend.chat.excerpt_notes import describe_excerpts
from backend.chat.message import Message
from backend.chat.parts import Attachment, Image, TextPart, ToolCall, ToolResult
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.limits import check_record_size
from backend.transcripts.pictures import add_embedded_picture
from backend.transcripts.times import moment
from backend.transcripts.turn import Turn

# The kinds of section that people also type by hand.
KINDS = ("system", "user", "assistant", "reasoning", "file")
# The kinds that only Caesura writes. In a message that someone typed, such a heading is part of the text.
EXPORTED_KINDS = ("attached image", "tool call", "tool result", "chat note", "chat summary", "given passages")
# The kinds whose text is data, and is shown as code.
VERBATIM_KINDS = ("file", "tool call", "tool result")

_SEPARATOR = " · "
_PINNED = "pinned"
_TOOL_NOTE = re.compile(r"(?P<name>.*?)(?:(?:^| · )id (?P<id>\S+))?(?P<failed> · failed)?", re.DOTALL)
_USUAL_ENDINGS = (FinishReason.END_OF_TURN, FinishReason.TOOL_CALLS)
# What a section counts towards the limit beside its text, so that endless empty ones meet it too.
_SECTION_OVERHEAD = 100


class Section(NamedTuple):
    """Files, images and reasoning come just before their message, and tool calls after it.

    A summary follows the last message that it covers. An image's text describes it. In a section that has
    been read back, the text is the image's data URL, if the format holds that.
    """

    kind: str  # one of KINDS or EXPORTED_KINDS; "title", which begins a chat; or "" if no one said it
    text: str
    note: str = ""  # one line: the name of a file or tool, or a message's time, model and ending
    image: Image | None = None


def sections_of(chat: Chat) -> Iterator[Section]:
    yield Section("title", one_line(chat.title) or "New chat")
    if chat.settings.system_prompt:
        yield Section("system", chat.settings.system_prompt)
    if chat.note:
        yield Section("chat note", chat.note)
    for message in chat.messages:
        yield from _sections_before(message)
        yield from _spoken_sections(message, is_pinned=message.id in chat.pinned_ids)
        if message.ending and message.ending.excerpts:
            yield Section("given passages", "\n".join(describe_excerpts(message.ending.excerpts)))
        if chat.summary and message.id in chat.summary.ends:
            yield Section("chat summary", chat.summary.text)


def sections_of_all(chats: Iterable[Chat]) -> Iterator[Section]:
    for chat in chats:
        yield from sections_of(chat)


def _sections_before(message: Message) -> Iterator[Section]:
    for part in message.parts:
        if isinstance(part, Attachment):
            yield Section("file", part.text, one_line(part.name))
        elif isinstance(part, Image):
            description = f"{part.media_type}, {len(part.data):,} bytes. The JSON export holds the image."
            yield Section("attached image", description, one_line(part.name), part)
    if message.reasoning:
        yield Section("reasoning", message.reasoning)


def _spoken_sections(message: Message, is_pinned: bool) -> Iterator[Section]:
    """The text, the tool calls and their results, in the order in which they were written."""
    parts = [part for part in message.parts if isinstance(part, TextPart | ToolCall | ToolResult)]
    speaker = "tool result" if message.role == "tool" else message.role
    note = _note(_note_on(message), _PINNED if is_pinned else "")
    starts_with_text = bool(parts) and isinstance(parts[0], TextPart)
    if message.role != "tool" and not starts_with_text:
        yield Section(speaker, "", note)

    for part in parts:
        match part:
            case TextPart():
                yield Section(speaker, part.text, note)
            case ToolCall():
                yield Section("tool call", part.arguments, _tool_note(part.name, part.id))
            case ToolResult():
                yield Section("tool result", part.text, _tool_note(part.name, part.call_id, part.is_error))


def _tool_note(name: str, call_id: str, has_failed: bool = False) -> str:
    """The id tells which call a result is for."""
    id_as_word = "_".join(call_id.split())
    return _note(name, f"id {id_as_word}" if id_as_word else "", "failed" if has_failed else "")


def _note_on(message: Message) -> str:
    time = message.created.astimezone().isoformat(" ", "seconds")
    model = message.model or ""
    if Path(model).is_absolute():  # a shared page should show no folders
        model = Path(model).name

    ended_early = message.ending is not None and message.ending.reason not in _USUAL_ENDINGS
    if message.model and (ended_early or message.is_unfinished):
        return _note(time, model, describe_ending(message.ending))
    return _note(time, model)


def _note(*facts: str) -> str:
    return _SEPARATOR.join(one_line(fact) for fact in facts if fact.strip())


def is_note(kind: str, text: str) -> bool:
    """Tells a note of ours from a first line in italics that someone typed."""
    if kind == "file" or kind in EXPORTED_KINDS:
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
        self._turn = Turn("user")  # gathers files, images and reasoning until their message comes
        self._latest = Turn()  # the last that was added, which takes the calls and results after it
        self._size = 0

    def add(self, section: Section) -> None:
        kind, text, note, _ = section
        self._size += len(text) + _SECTION_OVERHEAD
        check_record_size(self._size)

        if kind == "title":
            self._builder.title = text
        elif kind == "file":
            self._turn.attachments.append(Attachment(note, text))
        elif kind == "reasoning":
            self._turn.reasoning = text
        elif kind == "attached image":
            add_embedded_picture(self._turn, note, text, self._builder.left_out)
        elif kind == "chat note":
            self._builder.note = text
        elif kind == "chat summary":
            self._latest.summary = text
        elif kind == "given passages":  # only their pages are here
            self._builder.left_out["passage lists"] += 1
        elif kind in ("tool call", "tool result"):
            self._add_step(section)
        elif kind:
            self._add_message(section)
        elif text.strip():
            self._builder.left_out["speakerless passages"] += 1

    def _add_message(self, section: Section) -> None:
        facts = section.note.removesuffix(_SEPARATOR + _PINNED)
        time, _, other_facts = facts.partition(_SEPARATOR)
        self._turn.is_pinned = facts != section.note
        self._turn.role = section.kind
        self._turn.text = section.text
        self._turn.created = moment(time)
        self._turn.model = other_facts.partition(_SEPARATOR)[0]
        self._builder.append(self._turn)
        self._latest = self._turn
        self._turn = Turn("user")

    def _add_step(self, section: Section) -> None:
        if self._latest.role != "assistant":
            self._add_message(Section("assistant", ""))
        facts = _TOOL_NOTE.fullmatch(section.note)
        assert facts  # any text is at least a name
        call_id = facts["id"] or ""
        if section.kind == "tool call":
            self._latest.add_step(ToolCall(call_id, facts["name"], section.text))
        else:
            self._latest.add_step(ToolResult(call_id, facts["name"], section.text, bool(facts["failed"])))

    def finish(self) -> ChatBuilder:
        """A file, an image or reasoning that no message follows becomes one."""
        has_files = bool(self._turn.attachments or self._turn.images)
        if has_files or self._turn.reasoning:
            self._turn.role = "user" if has_files else "assistant"
            self._builder.append(self._turn)
        return self._builder
