"""Claude's conversations.json. Older exports are plain lists, and newer ones name each message's parent."""

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import Record, attachment, fill_from_parts, moment, records, text_of


def matches(record: Record) -> bool:
    return "chat_messages" in record


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id, builder.title = text_of(record.get("uuid")), text_of(record.get("name"))
    builder.created, builder.updated = moment(record.get("created_at")), moment(record.get("updated_at"))
    builder.current, previous = record.get("current_leaf_message_uuid"), None
    for place, message in enumerate(records(record["chat_messages"])):
        turn = Turn(
            message.get("sender"),
            created=moment(message.get("created_at")),
            model=text_of(record.get("model")),
        )
        fill_from_parts(turn, message.get("content"), builder)
        # `text` repeats the parts, with the reasoning and with stand-ins for tools.
        turn.text = turn.text or ("" if turn.reasoning else text_of(message.get("text")))
        files = records(message.get("attachments"))
        turn.attachments = [
            attachment(file.get("file_name"), file.get("extracted_content")) for file in files
        ]
        names = {file.name for file in turn.attachments}
        builder.left_out["files"] += sum(
            str(file.get("file_name")) not in names for file in records(message.get("files"))
        )
        builder.add(key := message.get("uuid") or place, message.get("parent_message_uuid") or previous, turn)
        previous = key
