"""Claude's conversations.json. Older exports are plain lists, and newer ones name each message's parent."""

import re

from backend.transcripts.apps.content import (
    attachment,
    fill_from_parts,
)
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.format import Format, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.turn import Turn
from backend.transcripts.values import (
    Record,
    count_of,
    list_of,
    record_of,
    records_of,
    text_of,
)

_CHATS_ZIP = re.compile(r"conversations[\w-]{0,40}\.zip")
_MOST_ZIPS_NAMED = 10


def matches(record: Record) -> bool:
    return "chat_messages" in record


def files_to_download(record: Record) -> list[str]:
    """Newer exports begin with a manifest, which has no chats but links to the zips that do."""
    names = [str(record_of(file).get("filename")) for file in list_of(record.get("data_files"))]
    return [name for name in names if _CHATS_ZIP.fullmatch(name)][:_MOST_ZIPS_NAMED]


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id = text_of(record.get("uuid"))
    builder.title = text_of(record.get("name"))
    builder.created = moment(record.get("created_at"))
    builder.updated = moment(record.get("updated_at"))
    builder.current = record.get("current_leaf_message_uuid")

    previous_key = None
    for place, message in enumerate(records_of(record["chat_messages"])):
        key = message.get("uuid") or place
        parent = message.get("parent_message_uuid") or previous_key
        builder.add(key, parent, _turn(message, text_of(record.get("model")), builder))
        previous_key = key


def _turn(message: Record, model: str, builder: ChatBuilder) -> Turn:
    turn = Turn(message.get("sender"), created=moment(message.get("created_at")), model=model)
    fill_from_parts(turn, message.get("content"), builder)
    for part in list_of(message.get("content")):
        builder.left_out["citations"] += count_of(record_of(part).get("citations"))
    # `text` is the second choice, as it mixes the answer with the reasoning and with stand-ins for tools.
    if not (turn.text or turn.reasoning or turn.steps):
        turn.text = text_of(message.get("text"))

    for file in records_of(message.get("attachments")):
        turn.attachments.append(attachment(file.get("file_name"), file.get("extracted_content")))
    attached_names = {file.name for file in turn.attachments}
    listed_names = [str(file.get("file_name")) for file in records_of(message.get("files"))]
    builder.left_out["files"] += sum(name not in attached_names for name in listed_names)
    return turn


FORMAT = Format(records=RecordReader(matches, read))
