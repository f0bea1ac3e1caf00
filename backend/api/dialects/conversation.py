"""Builds a request's turns from the messages of any of the APIs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from backend.api.dialects.fields import Fields
from backend.api.dialects.pictures import PICTURE_PARTS, picture_in
from backend.api.errors import quoted
from backend.chat.message import Role
from backend.chat.parts import Image, ToolCall, ToolResult
from backend.chat.settings import Settings
from backend.generation.request import Continuation, Request, Turn
from backend.generation.turns import paragraphs

_TEXT_PARTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
MAX_PICTURES = 100
# Chat templates take pictures only from the user, so those of a result come in a turn after it.
_PICTURES_FOLLOW = "[The pictures of this result are in the next message.]"


@dataclass
class _Draft:
    role: Role
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)

    def turn(self) -> Turn:
        content = paragraphs(*self.texts)
        turn = Turn(self.role, content, paragraphs(*self.thoughts), tuple(self.calls), tuple(self.results))
        return turn._replace(images=tuple(self.images))


class Conversation:
    """What one role adds in a row becomes one turn."""

    def __init__(self) -> None:
        self._system: list[str] = []
        self._drafts: list[_Draft] = []
        self._called: dict[str, str] = {}  # the tool's name, by the call's id
        self._picture_count = 0

    def add_message(self, role: str, source: Fields, name: str) -> None:
        """From a field that is a string, or a list of parts."""
        if source.has(name, list):
            self.add_parts(role, source.each(name))
        else:
            self.add_text(role, source.text(name))

    def add_parts(self, role: str, parts: Iterable[Fields]) -> None:
        text, images = self._content_of(parts, takes_pictures=role == "user")
        if images:
            self._draft("user").images += images
        self.add_text(role, text)

    def add_text(self, role: str, text: str) -> None:
        """Most templates take a system prompt only at the start, so a later one is given as the user's."""
        # Without even an empty message after it, the assistant's last would be taken for the reply's start.
        ends_reply = role == "user" and self._drafts and self._drafts[-1].role == "assistant"
        if not text and not ends_reply:
            return
        if role in ("system", "developer") and not self._drafts:
            self._system.append(text)
        else:
            self._draft("assistant" if role == "assistant" else "user").texts.append(text)

    def add_reasoning(self, text: str) -> None:
        if text:
            self._draft("assistant").thoughts.append(text)

    def add_call(self, call: ToolCall) -> None:
        self._called[call.id] = call.name
        self._draft("assistant").calls.append(call)

    def add_result(self, source: Fields, id_field: str, name: str, is_error: bool = False) -> None:
        """`name` is the field of its content."""
        call_id = source.need(id_field, str)
        if call_id not in self._called:
            raise source.invalid(
                id_field, f"No earlier call has the id {quoted(call_id)}; send that call too."
            )
        draft = self._draft("tool")
        if source.has(name, list):
            text, images = self._content_of(source.each(name), takes_pictures=True)
            text = paragraphs(text, _PICTURES_FOLLOW if images else "")
            draft.images += images
        else:
            text = source.text(name)
        draft.results.append(ToolResult(call_id, self._called[call_id], text, is_error))

    def request(self, settings: Settings, body: Fields, name: str) -> Request:
        """A last message of the assistant is the start of the reply. `name` is the field of the messages."""
        turns = [draft.turn() for draft in self._drafts]
        continuation = None
        if turns and turns[-1].role == "assistant":
            start = turns.pop()
            if start.calls:
                raise body.invalid(name, "It ends with a tool call; add the call's result.")
            continuation = Continuation(start.content, start.reasoning) if start.content else None
        system = self._system
        if not turns and system:  # templates need a message of the user
            turns = [Turn("user", paragraphs(*system))]
            system = []
        if not turns or not (turns[-1].content.strip() or turns[-1].results or turns[-1].images):
            raise body.invalid(name, "There is nothing to reply to; add a message of the user.")

        if system:
            settings = replace(settings, system_prompt=paragraphs(settings.system_prompt, *system))
        return Request(
            turns=tuple(turns),
            settings=settings,
            continuation=continuation,
            is_guest=True,
            may_drop_turns=False,
        )

    def _content_of(self, parts: Iterable[Fields], takes_pictures: bool) -> tuple[str, list[Image]]:
        texts = []
        images = []
        for part in parts:
            if takes_pictures and part.need("type", str) in PICTURE_PARTS:
                images.append(self._picture_in(part))
            else:
                texts.append(_text_of_part(part))
        return "\n".join(filter(None, texts)), images

    def _picture_in(self, part: Fields) -> Image:
        self._picture_count += 1
        if self._picture_count > MAX_PICTURES:
            raise part.invalid("type", f"A request can have at most {MAX_PICTURES} pictures; send fewer.")
        return picture_in(part)

    def _draft(self, role: Role) -> _Draft:
        if not self._drafts or self._drafts[-1].role != role:
            self._drafts.append(_Draft(role))
        return self._drafts[-1]


def text_in(source: Fields, name: str) -> str:
    """A field that is a string, or a list of text parts."""
    if not source.has(name, list):
        return source.text(name)
    return "\n".join(filter(None, map(_text_of_part, source.each(name))))


def _text_of_part(part: Fields) -> str:
    kind = part.need("type", str)
    if kind in _TEXT_PARTS:
        return str(part.need("text", str))
    if kind == "refusal":
        return part.text("refusal")
    if kind in PICTURE_PARTS:
        raise part.unsupported_value("type", "send pictures only in a user's message or a tool's result")
    raise part.unsupported_value("type", "send only text and pictures")
