"""The export of llama.cpp's web UI: `conv`, and messages that name their parent."""

import json
from contextlib import suppress

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    attachment,
    fill_from_parts,
    first_of,
    moment,
    records,
    table,
    text_of,
)


def matches(record: Record) -> bool:
    return "messages" in record and ("conv" in record or "currNode" in record)


def read(record: Record, builder: ChatBuilder) -> None:
    chat = table(record.get("conv")) or record
    builder.source_id, builder.title = text_of(chat.get("id")), text_of(chat.get("name"))
    builder.updated, builder.current = moment(chat.get("lastModified")), chat.get("currNode")
    for message in records(record["messages"]):
        turn = Turn(
            message.get("role"), created=moment(message.get("timestamp")), model=text_of(message.get("model"))
        )
        turn.reasoning = text_of(first_of(message, "reasoningContent", "thinking"))
        fill_from_parts(turn, message.get("content"), builder)
        for extra in records(message.get("extra")):
            if extra.get("content"):
                turn.attachments.append(attachment(extra.get("name"), extra["content"]))
            else:
                builder.left_out["images" if "image" in str(extra.get("type")).lower() else "files"] += 1
        with suppress(ValueError, TypeError):
            builder.left_out["tool calls"] += len(json.loads(message.get("toolCalls") or "[]"))
        builder.add(message.get("id"), message.get("parent"), turn)
