"""Open WebUI's export: a tree in `history`, with a reply as text, as a list of items, or both."""

from collections import Counter

from backend.chat.parts import TextPart
from backend.transcripts.apps.content import (
    add_if_picture,
    fill_from_parts,
    text_of_parts,
)
from backend.transcripts.apps.open_webui_details import as_code_call, turn_from_details
from backend.transcripts.builder import ChatBuilder
from backend.transcripts.format import Format, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.turn import Turn, paragraphs
from backend.transcripts.values import (
    Record,
    count_of,
    first_of,
    is_true,
    record_of,
    records_of,
    text_of,
    word,
)


def matches(record: Record) -> bool:
    has_tree = isinstance(_history(record).get("messages"), dict)
    return has_tree or "messages" in record_of(record.get("chat"))


def read(record: Record, builder: ChatBuilder) -> None:
    chat = _chat(record)
    builder.source_id = text_of(record.get("id"))
    builder.pinned = is_true(record.get("pinned"))
    builder.title = text_of(record.get("title") or chat.get("title"))
    builder.created = moment(record.get("created_at") or chat.get("timestamp"))
    builder.updated = moment(record.get("updated_at"))
    system_prompt = record_of(chat.get("params")).get("system") or chat.get("system")
    builder.append(Turn("system", text_of(system_prompt)))

    history = _history(record)
    tree = record_of(history.get("messages"))
    if tree:
        builder.current = history.get("currentId")
        for key, value in tree.items():
            message = record_of(value)
            builder.add(key, message.get("parentId"), _turn(message, builder))
    else:
        for message in records_of(chat.get("messages")):
            builder.append(_turn(message, builder))


def _chat(record: Record) -> Record:
    return record_of(record.get("chat")) or record


def _history(record: Record) -> Record:
    return record_of(_chat(record).get("history"))


def _turn(message: Record, builder: ChatBuilder) -> Turn:
    """A reply is in `content`, in the structured `output` of newer releases, or in both."""
    turn = Turn(
        role=message.get("role"),
        created=moment(message.get("timestamp")),
        model=text_of(first_of(message, "model", "modelName")),
    )
    output = records_of(message.get("output"))
    for item in output:
        fill_from_parts(turn, _parts_of(item), builder)
    if message.get("content"):
        left_out = Counter[str]() if output else builder.left_out  # or it was counted there
        _take_content(turn, turn_from_details(text_of_parts(message["content"], builder), left_out))

    for file in records_of(message.get("files")):
        add_if_picture(
            turn, file.get("name"), file.get("url"), first_of(file, "content_type", "type"), builder
        )
    builder.left_out["citations"] += count_of(first_of(message, "sources", "citations"))
    return turn


def _parts_of(item: Record) -> object:
    item_type = word(item.get("type"))
    if item_type.endswith("code_interpreter"):
        return as_code_call(item.get("code"), item.get("output"))
    return item.get("content") if item_type == "message" else item


def _take_content(turn: Turn, content: Turn) -> None:
    """`content` wins over `output`, since an edit may have changed only that. But it may lack the tools."""
    if not turn.steps:
        turn.steps = content.steps
        turn.text = content.text
        turn.reasoning = content.reasoning or ("" if content.steps else turn.reasoning)
    elif "".join(_all_text(turn).split()) != "".join(_all_text(content).split()):
        turn.steps = [part for part in turn.steps if not isinstance(part, TextPart)]
        turn.text = _all_text(content)


def _all_text(turn: Turn) -> str:
    return paragraphs(*(part.text for part in turn.steps if isinstance(part, TextPart)), turn.text)


FORMAT = Format(records=RecordReader(matches, read))
