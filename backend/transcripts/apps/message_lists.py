"""Plain lists of messages: OpenAI's `role` and `content`, and ShareGPT's `from` and `value`."""

import json
from collections.abc import Iterable, Iterator

from backend.chat.chat import Chat
from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    count_of,
    fill_from_parts,
    first_of,
    moment,
    records,
    table,
    text_of,
)

_LISTS = ("messages", "conversations", "conversation", "items", "input")
_CONTENT = ("content", "value", "text", "parts")


def _lower(record: Record) -> Record:
    return {key.strip().lower(): value for key, value in record.items()}


def is_message(record: Record) -> bool:
    keys = _lower(record).keys()
    return "role" in keys or {"from", "value"} <= keys


def _messages(record: Record) -> list[object] | None:
    lists = (value for key in _LISTS if isinstance(value := _lower(record).get(key), list))
    return next((listed for listed in lists if any(is_message(table(item)) for item in listed)), None)


def matches(record: Record) -> bool:
    return _messages(record) is not None


def read(record: Record, builder: ChatBuilder) -> None:
    chat = _lower(record)
    builder.title = text_of(first_of(chat, "title", "name"))
    builder.created = moment(first_of(chat, "created_at", "created", "timestamp"))
    builder.append(
        fill_from_parts(Turn(), first_of(chat, "system", "system_prompt", "instructions"), builder)
    )
    for message in map(_lower, records(_messages(record))):
        turn = Turn(
            first_of(message, "role", "from"), model=text_of(message.get("model") or chat.get("model"))
        )
        if not message.keys() & {*_CONTENT, "tool_calls", "function_call", "refusal", "type"}:
            raise ValueError("a message has no content")
        turn.created = moment(first_of(message, "timestamp", "created_at", "created", "time"))
        turn.reasoning = fill_from_parts(
            Turn(), first_of(message, "reasoning_content", "reasoning", "thinking"), builder
        ).text
        builder.left_out["tool calls"] += len(records(message.get("tool_calls"))) + bool(
            message.get("function_call")
        )
        builder.left_out["images"] += count_of(message.get("images"))
        builder.left_out["files"] += count_of(message.get("attachments")) + count_of(message.get("files"))
        builder.append(fill_from_parts(turn, first_of(message, *_CONTENT, "refusal"), builder))


def write(chats: Iterable[Chat]) -> Iterator[str]:
    for chat in chats:
        turns = [("system", chat.settings.system_prompt), *((m.role, m.content) for m in chat.messages)]
        messages = [{"role": role, "content": content} for role, content in turns if content]
        # Some readers of JSON Lines also end a line at these.
        line = json.dumps({"messages": messages}, ensure_ascii=False)
        yield line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}) + "\n"
