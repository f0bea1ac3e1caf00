"""DeepSeek's conversations.json: a tree in `mapping`, whose messages are typed fragments with no role."""

from backend.transcripts.apps.content import add_file
from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.format import Format, RecordReader
from backend.transcripts.times import moment
from backend.transcripts.values import Record, record_of, records_of, text_of, word

_ANSWER_TYPES = ("response", "template_response")
_TOOL_TYPE_PREFIXES = ("search", "read_link", "tool_")


def matches(record: Record) -> bool:
    nodes = record_of(record.get("mapping")).values()
    return any("fragments" in _message_of(node) for node in nodes)


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id = text_of(record.get("id"))
    builder.title = text_of(record.get("title"))
    builder.created = moment(record.get("inserted_at"))
    builder.updated = moment(record.get("updated_at"))

    for key, node in record["mapping"].items():
        # A node can hold a question, an answer or both. The one that it lacks only holds a place.
        question, answer = _turns(_message_of(node), builder)
        question_key = f"{key} asked"
        builder.add(question_key, record_of(node).get("parent"), question)
        builder.add(key, question_key, answer)


def _message_of(node: object) -> Record:
    return record_of(record_of(node).get("message"))


def _turns(message: Record, builder: ChatBuilder) -> tuple[Turn, Turn]:
    files = records_of(message.get("files"))
    requests = []
    thoughts = []
    responses = []
    for fragment in records_of(message.get("fragments")):
        fragment_type = word(fragment.get("type"))
        if fragment_type == "request":
            requests.append(text_of(fragment.get("content")))
        elif fragment_type == "think":
            thoughts.append(text_of(fragment.get("content")))
        elif fragment_type in _ANSWER_TYPES:
            responses.append(text_of(fragment.get("content")))
        elif fragment_type == "file":
            files += records_of(fragment.get("files"))
        elif fragment_type.startswith(_TOOL_TYPE_PREFIXES):
            builder.left_out["tool calls"] += 1
        else:
            builder.left_out["other items"] += 1

    created = moment(message.get("inserted_at"))
    question = Turn("user", "\n\n".join(requests), created=created)
    for file in files:
        media_type = "image" if file.get("is_image") else ""
        add_file(question, file.get("file_name"), file.get("content"), media_type, builder)
    answer = Turn(
        role="assistant",
        text="\n\n".join(responses),
        reasoning="\n\n".join(thoughts),
        created=created,
        model=text_of(message.get("model")),
    )
    return question, answer


FORMAT = Format(records=RecordReader(matches, read))
