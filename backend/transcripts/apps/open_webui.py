"""Open WebUI's export: a tree in `history`, with reasoning and tool calls as <details> inside the text."""

import html
import re
from typing import NamedTuple

from backend.transcripts.apps.content import (
    fill_from_parts,
    leave_out_file,
    text_of_parts,
)
from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.format import Format, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.values import (
    Record,
    count_of,
    first_of,
    is_true,
    record_of,
    records_of,
    text_of,
    word,
)

_DETAILS = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)"[^>]*>(.*?)</details>\s*', re.DOTALL
)
_MOST_DETAILS = 1000  # each that is never closed costs a search to the end of the text
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)


class _Content(NamedTuple):
    answer: str
    reasoning: str = ""
    tool_calls: int = 0


def matches(record: Record) -> bool:
    has_tree = isinstance(_history(record).get("messages"), dict)
    return has_tree or "messages" in record_of(record.get("chat"))


def read(record: Record, builder: ChatBuilder) -> None:
    chat = _chat(record)
    builder.source_id = text_of(record.get("id"))
    builder.pinned = is_true(record.get("pinned"))
    builder.title = text_of(record.get("title") or chat.get("title"))
    builder.created = moment(record.get("created_at") or chat.get("timestamp"))
    builder.updated = moment(record.get("updated_at"))
    system_prompt = record_of(chat.get("params")).get("system") or chat.get("system")
    builder.append(Turn("system", text_of(system_prompt)))

    history = _history(record)
    tree = record_of(history.get("messages"))
    if tree:
        builder.current = history.get("currentId")
        for key, value in tree.items():
            message = record_of(value)
            builder.add(key, message.get("parentId"), _turn(message, builder))
    else:
        for message in records_of(chat.get("messages")):
            builder.append(_turn(message, builder))


def _chat(record: Record) -> Record:
    return record_of(record.get("chat")) or record


def _history(record: Record) -> Record:
    return record_of(_chat(record).get("history"))


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    """A reply is in `content`, in the structured `output` of newer releases, or in both."""
    turn = Turn(
        role=message.get("role"),
        created=moment(message.get("timestamp")),
        model=text_of(first_of(message, "model", "modelName")),
    )
    output = records_of(message.get("output"))
    for item in output:
        is_message = word(item.get("type")) == "message"
        fill_from_parts(turn, item.get("content") if is_message else item, builder)

    # `content` wins, since an edit may have changed only that.
    if message.get("content"):
        content = _take_apart(text_of_parts(message["content"], builder))
        turn.text = content.answer
        turn.reasoning = content.reasoning or turn.reasoning
        if not output:  # or they were counted there
            builder.left_out["tool calls"] += content.tool_calls

    for file in records_of(message.get("files")):
        leave_out_file(file.get("content_type") or file.get("type"), builder)
    builder.left_out["citations"] += count_of(first_of(message, "sources", "citations"))
    return turn


def _take_apart(text: str) -> _Content:
    if "</details>" not in text or text.count("<details") >= _MOST_DETAILS:
        return _Content(text)
    thoughts = []
    tool_calls = 0
    for details_type, body in _DETAILS.findall(text):
        if details_type == "reasoning":
            quote = html.unescape(body.rpartition("</summary>")[2])
            thoughts.append(_QUOTE_MARK.sub("", quote.strip()))
        else:
            tool_calls += 1
    return _Content(_DETAILS.sub("", text), "\n\n".join(thoughts), tool_calls)


FORMAT = Format(records=RecordReader(matches, read))
