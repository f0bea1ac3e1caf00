"""ChatGPT's conversations.json: a tree in `mapping`, with tool traffic and reasoning as nodes."""

from backend.transcripts.apps.chatgpt_markers import without_markers
from backend.transcripts.apps.content import (
    fill_from_parts,
)
from backend.transcripts.builder import ChatBuilder, Turn, paragraphs
from backend.transcripts.format import Format, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.values import (
    Record,
    first_of,
    is_true,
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
    elif is_for_a_tool:
        builder.left_out["tool calls"] += 1
    elif content_type != "reasoning_recap" and not is_hidden:
        parts = first_of(content, "parts", "text") if content else message.get("content")
        fill_from_parts(turn, parts, builder)
        if word(turn.role) != "tool":  # a tool's result is left out whole
            turn.text = without_markers(turn.text, builder.left_out)
        builder.left_out["files"] += _count_other_files(metadata)
    return turn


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
