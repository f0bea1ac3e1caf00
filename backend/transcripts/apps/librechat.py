"""LibreChat's JSON export: messages that name their parent, in one list or nested as `children`."""

import re

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    add_file,
    count_of,
    fill_from_parts,
    first_of,
    is_true,
    kind_of_file,
    moment,
    records,
    table,
    text_of,
)

# How older releases kept reasoning in the text.
_THINKING = re.compile(r"\s*:::thinking\n(.*?)\n:::\s*", re.DOTALL)


def matches(record: Record) -> bool:
    messages = _messages(record)
    return isinstance(messages, list) and any("isCreatedByUser" in table(message) for message in messages[:1])


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id = text_of(record.get("conversationId"))
    builder.title = text_of(record.get("title"))
    options = table(record.get("options"))
    builder.append(Turn("system", text_of(first_of(options, "promptPrefix", "system", "instructions"))))
    waiting = [(message, message.get("parentMessageId")) for message in records(_messages(record))]
    for message, parent in waiting:
        builder.add(message.get("messageId"), parent, _turn(message, builder))
        waiting += [(child, message.get("messageId")) for child in records(message.get("children"))]


def _messages(record: Record) -> object:
    return first_of(record, "messagesTree", "messages")


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    is_user = is_true(message.get("isCreatedByUser"))
    turn = Turn("user" if is_user else "assistant", created=moment(message.get("createdAt")))
    turn.model = text_of(message.get("model"))
    fill_from_parts(turn, message.get("content"), builder)
    turn.text = turn.text or text_of(message.get("text"))
    if not is_user and (thinking := _THINKING.match(turn.text)):
        turn.reasoning = thinking[1]
        turn.text = turn.text[thinking.end() :]
    if isinstance(quotes := message.get("quotes"), list):  # passages that the user picked to ask about
        quoted = ["> " + text_of(quote).replace("\n", "\n> ") for quote in quotes]
        turn.text = "\n\n".join([*quoted, turn.text])
    for file in records(message.get("files")):
        if is_user:
            add_file(turn, file.get("filename"), file.get("text"), file.get("type"), builder)
        else:
            builder.left_out[kind_of_file(file.get("type"))] += 1
    builder.left_out["tool results"] += count_of(message.get("attachments"))
    return turn
