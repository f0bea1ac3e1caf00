"""LibreChat's JSON export: messages that name their parent, in one list or nested as `children`."""

import re
from collections import deque

from backend.transcripts.apps.content import (
    add_file,
    fill_from_parts,
    leave_out_file,
)
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.format import Format, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.turn import Turn
from backend.transcripts.values import (
    Record,
    count_of,
    first_of,
    first_record_of,
    is_true,
    list_of,
    record_of,
    records_of,
    text_of,
)

# How older releases kept reasoning in the text.
_THINKING = re.compile(r"\s*:::thinking\n(?P<reasoning>.*?)\n:::\s*", re.DOTALL)


def matches(record: Record) -> bool:
    return "isCreatedByUser" in first_record_of(_messages(record))


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id = text_of(record.get("conversationId"))
    builder.title = text_of(record.get("title"))
    options = record_of(record.get("options"))
    system_prompt = text_of(first_of(options, "promptPrefix", "system", "instructions"))
    builder.append(Turn("system", system_prompt))

    waiting = deque((message, message.get("parentMessageId")) for message in records_of(_messages(record)))
    while waiting:
        message, parent = waiting.popleft()
        key = message.get("messageId")
        builder.add(key, parent, _turn(message, builder))
        waiting.extend((child, key) for child in records_of(message.get("children")))


def _messages(record: Record) -> object:
    return first_of(record, "messagesTree", "messages")


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    is_user = is_true(message.get("isCreatedByUser"))
    turn = Turn(
        role="user" if is_user else "assistant",
        created=moment(message.get("createdAt")),
        model=text_of(message.get("model")),
    )
    fill_from_parts(turn, message.get("content"), builder)
    if not turn.text and not turn.steps:
        turn.text = text_of(message.get("text"))

    thinking = _THINKING.match(turn.text)
    if thinking and not is_user:
        turn.reasoning = thinking["reasoning"]
        turn.text = turn.text[thinking.end() :]

    # Passages that the user picked to ask about.
    quotes = ["> " + text_of(quote).replace("\n", "\n> ") for quote in list_of(message.get("quotes"))]
    turn.text = "\n\n".join([*quotes, turn.text])

    for file in records_of(message.get("files")):
        if is_user:
            add_file(turn, file.get("filename"), file.get("text"), file.get("type"), builder)
        else:
            leave_out_file(file.get("type"), builder)
    builder.left_out["files"] += count_of(message.get("attachments"))  # those that tools made
    return turn


FORMAT = Format(records=RecordReader(matches, read))
