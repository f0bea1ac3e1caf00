"""Claude's conversations.json. Older exports are plain lists, and newer ones name each message's parent."""

import re

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    attachment,
    count_of,
    fill_from_parts,
    moment,
    records,
    table,
    text_of,
)

_CHATS_ZIP = re.compile(r"conversations[\w-]{0,40}\.zip")


def matches(record: Record) -> bool:
    return "chat_messages" in record


def files_to_download(record: Record) -> list[str]:
    """Newer exports begin with a manifest, which has no chats but links to the zips that do."""
    listed = record.get("data_files")
    names = [str(table(file).get("filename")) for file in listed] if isinstance(listed, list) else []
    return [name for name in names if _CHATS_ZIP.fullmatch(name)][:10]


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id = text_of(record.get("uuid"))
    builder.title = text_of(record.get("name"))
    builder.created = moment(record.get("created_at"))
    builder.updated = moment(record.get("updated_at"))
    builder.current = record.get("current_leaf_message_uuid")
    previous = None
    for place, message in enumerate(records(record["chat_messages"])):
        turn = Turn(
            message.get("sender"),
            created=moment(message.get("created_at")),
            model=text_of(record.get("model")),
        )
        fill_from_parts(turn, message.get("content"), builder)
        for part in message["content"] if isinstance(message.get("content"), list) else ():
            builder.left_out["citations"] += count_of(table(part).get("citations"))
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
