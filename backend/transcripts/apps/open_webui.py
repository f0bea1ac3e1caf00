"""Open WebUI's export: a tree in `history`, with reasoning and tool calls as <details> inside the text."""

import html
import re

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    fill_from_parts,
    first_of,
    is_true,
    moment,
    records,
    table,
    text_of,
)

_DETAILS = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)"[^>]*>(.*?)</details>\s*', re.DOTALL
)


def _chat(record: Record) -> Record:
    return table(record.get("chat")) or record


def matches(record: Record) -> bool:
    return isinstance(table(_chat(record).get("history")).get("messages"), dict) or "messages" in table(
        record.get("chat")
    )


def read(record: Record, builder: ChatBuilder) -> None:
    chat = _chat(record)
    builder.source_id, builder.pinned = text_of(record.get("id")), is_true(record.get("pinned"))
    builder.title = text_of(record.get("title") or chat.get("title"))
    builder.created = moment(record.get("created_at") or chat.get("timestamp"))
    builder.updated = moment(record.get("updated_at"))
    builder.append(Turn("system", text_of(table(chat.get("params")).get("system") or chat.get("system"))))
    if tree := table(table(chat.get("history")).get("messages")):
        builder.current = chat["history"].get("currentId")
        for key, message in tree.items():
            builder.add(key, table(message).get("parentId"), _turn(table(message), builder))
    else:
        for message in records(chat.get("messages")):
            builder.append(_turn(message, builder))


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    turn = Turn(message.get("role"), created=moment(message.get("timestamp")))
    turn.model, thoughts = text_of(first_of(message, "model", "modelName")), []

    def take_out(details: re.Match[str]) -> str:
        if details[1] == "reasoning":
            thoughts.append(
                re.sub(r"(?m)^> ?", "", html.unescape(details[2].rpartition("</summary>")[2]).strip())
            )
        else:
            builder.left_out["tool calls"] += 1
        return ""

    if not message.get("content"):  # newer releases keep only the structured form
        for item in records(message.get("output")):
            fill_from_parts(turn, item.get("content") if item.get("type") == "message" else item, builder)
    elif "</details>" in (text := fill_from_parts(turn, message["content"], builder).text):
        turn.text = _DETAILS.sub(take_out, text) if text.count("<details") < 1000 else text
        turn.reasoning = "\n\n".join(thoughts)
    for file in records(message.get("files")):
        builder.left_out["images" if file.get("type") == "image" else "files"] += 1
    return turn
