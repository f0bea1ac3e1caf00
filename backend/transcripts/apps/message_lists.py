"""Plain lists of messages: OpenAI's `role` and `content`, and ShareGPT's `from` and `value`."""

import json
from collections.abc import Iterable, Iterator

from backend.chat.chat import Chat
from backend.transcripts.apps.content import (
    fill_from_parts,
    text_of_parts,
)
from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.format import Format, LineReader, RecordReader, Writer
from backend.transcripts.times import moment
from backend.transcripts.values import (
    Record,
    count_of,
    first_of,
    list_of,
    record_of,
    records_of,
    text_of,
)

_LIST_KEYS = ("messages", "conversations", "conversation", "items", "input")
_CONTENT_KEYS = ("content", "value", "text", "parts", "refusal")
# A message with none of these has its words under a key that we do not know.
_SIGNS_OF_CONTENT = {*_CONTENT_KEYS, "tool_calls", "function_call", "type"}
# JSON allows these in a string as they are, but some readers of JSON Lines end a line at them.
_ESCAPED_LINE_BREAKS = str.maketrans({"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"})


def is_message(record: Record) -> bool:
    keys = _with_lower_keys(record).keys()
    return "role" in keys or {"from", "value"} <= keys


def matches(record: Record) -> bool:
    return bool(_messages(_with_lower_keys(record)))


def read(record: Record, builder: ChatBuilder) -> None:
    chat = _with_lower_keys(record)
    builder.title = text_of(first_of(chat, "title", "name"))
    builder.created = moment(first_of(chat, "created_at", "created", "timestamp"))

    system = Turn("system")
    fill_from_parts(system, first_of(chat, "system", "system_prompt", "instructions"), builder)
    builder.append(system)
    for message in records_of(_messages(chat)):
        builder.append(_turn(_with_lower_keys(message), chat, builder))


def _with_lower_keys(record: Record) -> Record:
    return {key.strip().lower(): value for key, value in record.items()}


def _messages(chat: Record) -> list[object]:
    """The first list that has a message in it."""
    for key in _LIST_KEYS:
        items = list_of(chat.get(key))
        if any(is_message(record_of(item)) for item in items):
            return items
    return []


def _turn(message: Record, chat: Record, builder: ChatBuilder) -> Turn:
    if _SIGNS_OF_CONTENT.isdisjoint(message):
        raise ValueError("a message has no content")
    turn = Turn(
        role=first_of(message, "role", "from"),
        reasoning=text_of_parts(first_of(message, "reasoning_content", "reasoning", "thinking"), builder),
        created=moment(first_of(message, "timestamp", "created_at", "created", "time")),
        model=text_of(message.get("model") or chat.get("model")),
    )
    builder.left_out["tool calls"] += len(records_of(message.get("tool_calls")))
    if message.get("function_call"):
        builder.left_out["tool calls"] += 1
    builder.left_out["images"] += count_of(message.get("images"))
    builder.left_out["files"] += count_of(message.get("attachments")) + count_of(message.get("files"))
    fill_from_parts(turn, first_of(message, *_CONTENT_KEYS), builder)
    return turn


def write(chats: Iterable[Chat]) -> Iterator[str]:
    for chat in chats:
        turns = [("system", chat.settings.system_prompt)]
        turns += [(message.role, message.content) for message in chat.messages]
        messages = [{"role": role, "content": content} for role, content in turns if content]
        line = json.dumps({"messages": messages}, ensure_ascii=False)
        yield line.translate(_ESCAPED_LINE_BREAKS) + "\n"


FORMAT = Format(
    writer=Writer(
        suffix="jsonl", label="OpenAI JSONL", write=write, other_names=("openai",), is_one_file=True
    ),
    records=RecordReader(matches, read),
    lines=LineReader(
        is_line=is_message,
        continues=lambda _line, _previous: True,  # nothing in such a file marks the start of another chat
        as_record=lambda lines: {"messages": lines},
    ),
)
