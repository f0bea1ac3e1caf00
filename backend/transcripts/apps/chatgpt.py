"""ChatGPT's conversations.json: a tree in `mapping`, with tool traffic and reasoning as nodes."""

from backend.transcripts.apps.chatgpt_markers import without_markers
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
    for key, node in record["mapping"].items():
        message = table(table(node).get("message"))
        builder.add(key, table(node).get("parent"), _turn(message, builder) if message else Turn())


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    content = table(message.get("content"))
    details = table(message.get("metadata"))
    turn = Turn(table(message.get("author")).get("role"), created=moment(message.get("create_time")))
    turn.model = text_of(details.get("model_slug"))
    kind = content.get("content_type")
    if kind == "user_editable_context":
        return Turn(
            "system",
            "\n\n".join(text_of(content.get(key)) for key in ("user_profile", "user_instructions")).strip(),
        )
    if kind == "thoughts":
        thoughts = (first_of(thought, "content", "summary") for thought in records(content.get("thoughts")))
        turn.reasoning = "\n\n".join(map(text_of, thoughts))
    elif str(message.get("recipient") or "all").strip().lower() != "all":
        builder.left_out["tool calls"] += 1
    elif kind != "reasoning_recap" and not is_true(details.get("is_visually_hidden_from_conversation")):
        fill_from_parts(
            turn, first_of(content, "parts", "text") if content else message.get("content"), builder
        )
        if word(turn.role) != "tool":  # a tool's result is left out whole
            turn.text = without_markers(turn.text, builder.left_out)
        files = records(details.get("attachments"))
        builder.left_out["files"] += sum(
            "image" not in str(first_of(file, "mime_type", "mimeType")) for file in files
        )
    return turn
