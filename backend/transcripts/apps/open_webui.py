"""Open WebUI's export: a tree in `history`, with reasoning and tool calls as <details> inside the text."""

import html
import re

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    count_of,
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

_DETAILS = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)"[^>]*>(.*?)</details>\s*', re.DOTALL
)
_MOST_DETAILS = 1000  # each that is never closed costs a search to the end of the text


def _chat(record: Record) -> Record:
    return table(record.get("chat")) or record


def matches(record: Record) -> bool:
    return isinstance(table(_chat(record).get("history")).get("messages"), dict) or "messages" in table(
        record.get("chat")
    )


def read(record: Record, builder: ChatBuilder) -> None:
    chat = _chat(record)
    builder.source_id = text_of(record.get("id"))
    builder.pinned = is_true(record.get("pinned"))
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
    """A reply is in `content`, in the structured `output` of newer releases, or in both."""
    turn = Turn(message.get("role"), created=moment(message.get("timestamp")))
    turn.model = text_of(first_of(message, "model", "modelName"))
    output = records(message.get("output"))
    for item in output:
        fill_from_parts(turn, item.get("content") if word(item.get("type")) == "message" else item, builder)
    if message.get("content"):  # an edit may have changed only this
        text = fill_from_parts(Turn(), message["content"], builder).text
        turn.text, reasoning, tool_calls = _without_details(text)
        turn.reasoning = reasoning or turn.reasoning
        if not output:
            builder.left_out["tool calls"] += tool_calls
    for file in records(message.get("files")):
        builder.left_out[kind_of_file(file.get("content_type") or file.get("type"))] += 1
    builder.left_out["citations"] += count_of(first_of(message, "sources", "citations"))
    return turn


def _without_details(text: str) -> tuple[str, str, int]:
    """The answer, its reasoning, and the number of its tool calls."""
    if "</details>" not in text or text.count("<details") >= _MOST_DETAILS:
        return text, "", 0
    found = _DETAILS.findall(text)
    quotes = [body.rpartition("</summary>")[2] for kind, body in found if kind == "reasoning"]
    thoughts = [re.sub(r"(?m)^> ?", "", html.unescape(quote).strip()) for quote in quotes]
    return _DETAILS.sub("", text), "\n\n".join(thoughts), len(found) - len(thoughts)
