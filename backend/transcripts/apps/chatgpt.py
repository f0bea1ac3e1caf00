"""ChatGPT's conversations.json: a tree in `mapping`, with tool traffic and reasoning as nodes."""

import json
from collections import Counter

from backend.chat.parts import ToolCall, ToolResult
from backend.transcripts.apps.chatgpt_markers import without_markers
from backend.transcripts.apps.content import (
    fill_from_parts,
    text_of_parts,
)
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.format import Format, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.turn import Turn, paragraphs
from backend.transcripts.values import (
    Record,
    first_of,
    is_true,
    json_in,
    record_of,
    records_of,
    text_of,
    word,
)


def matches(record: Record) -> bool:
    return isinstance(record.get("mapping"), dict)


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id = text_of(first_of(record, "conversation_id", "id"))
    builder.title = text_of(record.get("title"))
    builder.current = record.get("current_node")
    builder.created = moment(record.get("create_time"))
    builder.updated = moment(record.get("update_time"))

    for key, value in record["mapping"].items():
        node = record_of(value)
        message = record_of(node.get("message"))
        turn = _turn(message, builder) if message else Turn()
        builder.add(key, node.get("parent"), turn)


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    content = record_of(message.get("content"))
    content_type = content.get("content_type")
    if content_type == "user_editable_context":
        return _custom_instructions(content)

    metadata = record_of(message.get("metadata"))
    turn = Turn(
        role=record_of(message.get("author")).get("role"),
        created=moment(message.get("create_time")),
        model=text_of(metadata.get("model_slug")),
    )
    is_for_a_tool = word(message.get("recipient") or "all") != "all"
    is_hidden = is_true(metadata.get("is_visually_hidden_from_conversation"))
    if content_type == "thoughts":
        turn.reasoning = _reasoning(content)
    elif turn.known_role == "tool":
        turn.add_step(_result(message, content, builder))
    elif is_for_a_tool:
        turn.add_step(_call(message, content, builder))
    elif content_type != "reasoning_recap" and not is_hidden:
        parts = first_of(content, "parts", "text") if content else message.get("content")
        fill_from_parts(turn, parts, builder)
        turn.text = without_markers(turn.text, builder.left_out)
        builder.left_out["files"] += _count_other_files(metadata)
    return turn


def _call(message: Record, content: Record, builder: ChatBuilder) -> ToolCall:
    """Some tools take code or prose, where a chat template needs an object."""
    arguments = text_of_parts(first_of(content, "parts", "text"), builder)
    if not isinstance(json_in(arguments), dict):
        arguments = json.dumps({"input": arguments}, ensure_ascii=False)
    return ToolCall("", text_of(message["recipient"]), arguments)


def _result(message: Record, content: Record, builder: ChatBuilder) -> ToolResult:
    """It has no id, and answers the call above it."""
    name = text_of(record_of(message.get("author")).get("name"))
    text = text_of_parts(first_of(content, "parts", "text", "result"), builder)
    shown = without_markers(text, Counter())  # the markers in a result are its own labels, and no citations
    return ToolResult("", name, shown, is_error=content.get("content_type") == "system_error")


def _custom_instructions(content: Record) -> Turn:
    profile = text_of(content.get("user_profile"))
    instructions = text_of(content.get("user_instructions"))
    return Turn("system", paragraphs(profile, instructions).strip())


def _reasoning(content: Record) -> str:
    thoughts = records_of(content.get("thoughts"))
    return "\n\n".join(text_of(first_of(thought, "content", "summary")) for thought in thoughts)


def _count_other_files(metadata: Record) -> int:
    """Images are listed here too, but they were counted among the message's parts."""
    files = records_of(metadata.get("attachments"))
    return sum("image" not in str(first_of(file, "mime_type", "mimeType")) for file in files)


FORMAT = Format(records=RecordReader(matches, read))
