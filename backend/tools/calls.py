"""Reading the calls of a chat: which still lack a result, and what their arguments say."""

import json
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from backend.chat.chat import Chat, latest_first
from backend.chat.events import FinishReason
from backend.chat.message import Message
from backend.chat.parts import TextPart, ToolCall, ToolResult


class OpenCalls(NamedTuple):
    reply: Message
    results: Message | None  # the message with the results so far
    calls: list[ToolCall]  # those without a result, in order


def text_before_tools(message: Message) -> str:
    """All of its text, if it has no call or result."""
    texts: list[str] = []
    for part in message.parts:
        if isinstance(part, ToolCall | ToolResult):
            return "".join(texts).rstrip()
        if isinstance(part, TextPart):
            texts.append(part.text)
    return message.text


def from_first_tool_part(message: Message) -> list[TextPart | ToolCall | ToolResult]:
    """Its calls and results, and the text between and after them."""
    later: list[TextPart | ToolCall | ToolResult] = []
    for part in message.parts:
        is_later_text = bool(later) and isinstance(part, TextPart) and bool(part.text.strip())
        if isinstance(part, ToolCall | ToolResult) or (isinstance(part, TextPart) and is_later_text):
            later.append(part)
    return later


def whole_text(message: Message) -> str:
    """`message.text`, but with a blank line where a call stands between two of its passages."""
    later = [part.text.strip() for part in from_first_tool_part(message) if isinstance(part, TextPart)]
    return "\n\n".join(filter(None, [text_before_tools(message), *later]))


def open_calls(chat: Chat) -> OpenCalls | None:
    """Those at the end of the open branch. A reply that was cut short or edited has none that may run."""
    latest = list(islice(latest_first(chat), 2))
    results = latest.pop(0) if latest and latest[0].role == "tool" else None
    if not latest:
        return None
    reply = latest[0]
    if reply.ending is None or reply.ending.reason is not FinishReason.TOOL_CALLS:
        return None
    answered = {result.call_id for result in results.results} if results else set()
    calls = [call for call in reply.calls if call.id not in answered]
    return OpenCalls(reply, results, calls) if calls else None


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """None if they are not a JSON object that can be sent."""
    try:
        arguments = json.loads(call.arguments.strip() or "{}")
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def shown_arguments(call: ToolCall, indent: int | None = None) -> str:
    """Exactly what the tool would get. Of a key that is given twice, for one, that is only the last."""
    arguments = arguments_of(call)
    if arguments is not None:
        with suppress(RecursionError):  # indenting gives up at a lesser depth than parsing does
            return unmasked(json.dumps(arguments, ensure_ascii=False, indent=indent))
    return unmasked(call.arguments)


def unmasked(text: str) -> str:
    """Spells out the characters that cannot be seen or that reorder others, so that nothing hides."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)
