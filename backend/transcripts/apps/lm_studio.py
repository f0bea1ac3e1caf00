"""LM Studio's .conversation.json: a list in which each message has versions, and a reply has steps."""

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    fill_from_parts,
    index_of,
    is_true,
    moment,
    records,
    table,
    text_of,
)


def matches(record: Record) -> bool:
    messages = record.get("messages")
    return isinstance(messages, list) and any("versions" in table(message) for message in messages[:1])


def read(record: Record, builder: ChatBuilder) -> None:
    builder.title = text_of(record.get("name"))
    builder.pinned = is_true(record.get("pinned"))
    builder.created = moment(record.get("createdAt"))
    builder.source_id = f"LM Studio {builder.created}" if builder.created else ""
    fields = records(table(record.get("perChatPredictionConfig")).get("fields"))
    own = (field.get("value") for field in fields if field.get("key") == "llm.prediction.systemPrompt")
    builder.append(Turn("system", text_of(next(own, None) or record.get("systemPrompt"))))
    for message in records(record["messages"]):
        versions = [_turn(version, builder) for version in records(message.get("versions"))]
        builder.append(*versions, chosen=index_of(message.get("currentlySelected")))


def _turn(version: Record, builder: ChatBuilder) -> Turn:
    turn = Turn(version.get("role"), model=text_of(table(version.get("senderInfo")).get("senderName")))
    fill_from_parts(turn, version.get("content"), builder)
    for step in records(version.get("steps")):
        if step.get("type") == "contentBlock":
            is_thought = table(step.get("style")).get("type") == "thinking"
            content = step.get("content")
            fill_from_parts(
                turn, {"type": "thinking", "content": content} if is_thought else content, builder
            )
            # A step is named after the moment at which it began.
            turn.created = turn.created or moment(text_of(step.get("stepIdentifier")).partition("-")[0])
    turn.text, turn.reasoning = turn.text.lstrip("\n"), turn.reasoning.strip()
    return turn
