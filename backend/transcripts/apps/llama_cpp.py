"""The export of llama.cpp's web UI: messages that name their parent.

Older releases write one object with `conv` and `messages`. Newer ones write a `session` line, and
then a line for each message.
"""

import json
from contextlib import suppress

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    attachment,
    fill_from_parts,
    first_of,
    is_true,
    kind_of_file,
    moment,
    records,
    table,
    text_of,
    word,
)


def is_line(record: Record) -> bool:
    return _is_session(record) or (
        word(record.get("type")) == "message" and bool(table(record.get("message")))
    )


def continues(line: Record, previous: Record) -> bool:
    """A message also names its chat, so a damaged session line does not join two chats."""
    if not is_line(line) or not is_line(previous) or _is_session(line):
        return False
    return _is_session(previous) or line["message"].get("convId") == previous["message"].get("convId")


def from_lines(lines: list[Record]) -> Record:
    """In the older form."""
    messages = [line["message"] for line in lines if not _is_session(line)]
    chat = lines[0] if _is_session(lines[0]) else {"id": messages[0].get("convId")}
    return {"conv": chat, "messages": messages}


def matches(record: Record) -> bool:
    return "messages" in record and ("conv" in record or "currNode" in record)


def read(record: Record, builder: ChatBuilder) -> None:
    chat = table(record.get("conv")) or record
    builder.source_id = text_of(chat.get("id"))
    builder.title = text_of(chat.get("name"))
    builder.pinned = is_true(chat.get("pinned"))
    builder.updated = moment(chat.get("lastModified"))
    builder.current = chat.get("currNode")
    for message in records(record["messages"]):
        builder.add(message.get("id"), message.get("parent"), _turn(message, builder))


def _is_session(record: Record) -> bool:
    return word(record.get("type")) == "session" and "messages" not in record


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    turn = Turn(message.get("role"), created=moment(message.get("timestamp")))
    turn.model = text_of(message.get("model"))
    turn.reasoning = text_of(first_of(message, "reasoningContent", "thinking"))
    fill_from_parts(turn, message.get("content"), builder)
    for extra in records(message.get("extra")):
        if extra.get("content"):
            turn.attachments.append(attachment(extra.get("name"), extra["content"]))
        else:
            builder.left_out[kind_of_file(extra.get("type"))] += 1
    calls = message.get("toolCalls") or []
    with suppress(ValueError, TypeError):  # the older form has the list as a string of JSON
        builder.left_out["tool calls"] += len(json.loads(calls) if isinstance(calls, str) else calls)
    return turn
