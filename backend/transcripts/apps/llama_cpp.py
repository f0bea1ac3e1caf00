"""The export of llama.cpp's web UI: messages that name their parent.

Older releases write one object with `conv` and `messages`. Newer ones write a `session` line, and
then a line for each message.
"""

from backend.transcripts.apps import tools
from backend.transcripts.apps.content import (
    add_if_picture,
    attachment,
    fill_from_message,
)
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.format import Format, LineReader, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.turn import Turn
from backend.transcripts.values import (
    Record,
    first_of,
    is_true,
    json_in,
    list_of,
    record_of,
    records_of,
    text_of,
    word,
)


def is_line(record: Record) -> bool:
    is_message = word(record.get("type")) == "message" and bool(record_of(record.get("message")))
    return is_message or _is_session(record)


def _is_session(record: Record) -> bool:
    return word(record.get("type")) == "session" and "messages" not in record


def continues(line: Record, previous: Record) -> bool:
    """A message also names its chat, so a damaged session line does not join two chats."""
    if _is_session(line):
        return False
    if _is_session(previous):
        return True
    return bool(line["message"].get("convId") == previous["message"].get("convId"))


def as_record(lines: list[Record]) -> Record:
    """Puts the lines of one chat in the older form."""
    messages = [line["message"] for line in lines if not _is_session(line)]
    chat = lines[0] if _is_session(lines[0]) else {"id": messages[0].get("convId")}
    return {"conv": chat, "messages": messages}


def matches(record: Record) -> bool:
    return "messages" in record and ("conv" in record or "currNode" in record)


def read(record: Record, builder: ChatBuilder) -> None:
    chat = record_of(record.get("conv")) or record
    builder.source_id = text_of(chat.get("id"))
    builder.title = text_of(chat.get("name"))
    builder.pinned = is_true(chat.get("pinned"))
    builder.updated = moment(chat.get("lastModified"))
    builder.current = chat.get("currNode")

    for message in records_of(record["messages"]):
        builder.add(message.get("id"), message.get("parent"), _turn(message, builder))


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    turn = Turn(
        role=message.get("role"),
        reasoning=text_of(first_of(message, "reasoningContent", "thinking")),
        created=moment(message.get("timestamp")),
        model=text_of(message.get("model")),
    )
    fill_from_message(turn, message, message.get("content"), builder)

    for file in records_of(message.get("extra")):
        if file.get("content"):
            turn.attachments.append(attachment(file.get("name"), file["content"]))
        else:
            add_if_picture(turn, file.get("name"), file.get("base64Url"), file.get("type"), builder)

    calls = list_of(json_in(message.get("toolCalls")))  # the older form has the list as a string of JSON
    tools.add_calls(turn, list(map(record_of, calls)), builder.left_out)
    return turn


FORMAT = Format(
    records=RecordReader(matches, read),
    lines=LineReader(is_line=is_line, continues=continues, as_record=as_record),
)
