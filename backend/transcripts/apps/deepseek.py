"""DeepSeek's conversations.json: a tree in `mapping`, whose messages are typed fragments with no role."""

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import Record, add_file, moment, records, table, text_of, word

_ANSWERS = ("response", "template_response")
_TOOLS = ("search", "read_link", "tool_")


def matches(record: Record) -> bool:
    nodes = table(record.get("mapping")).values()
    return any("fragments" in table(table(node).get("message")) for node in nodes)


def read(record: Record, builder: ChatBuilder) -> None:
    builder.source_id = text_of(record.get("id"))
    builder.title = text_of(record.get("title"))
    builder.created = moment(record.get("inserted_at"))
    builder.updated = moment(record.get("updated_at"))
    for key, node in record["mapping"].items():
        # A node can hold a question, an answer or both. The one that it lacks only holds a place.
        question, answer = _turns(table(table(node).get("message")), builder)
        builder.add(f"{key} asked", table(node).get("parent"), question)
        builder.add(key, f"{key} asked", answer)


def _turns(message: Record, builder: ChatBuilder) -> tuple[Turn, Turn]:
    created = moment(message.get("inserted_at"))
    question = Turn("user", created=created)
    answer = Turn("assistant", created=created, model=text_of(message.get("model")))
    files = records(message.get("files"))
    requests = []
    thoughts = []
    responses = []
    for fragment in records(message.get("fragments")):
        kind = word(fragment.get("type"))
        if kind == "request":
            requests.append(text_of(fragment.get("content")))
        elif kind == "think":
            thoughts.append(text_of(fragment.get("content")))
        elif kind in _ANSWERS:
            responses.append(text_of(fragment.get("content")))
        elif kind == "file":
            files += records(fragment.get("files"))
        else:
            builder.left_out["tool calls" if kind.startswith(_TOOLS) else "other items"] += 1
    question.text = "\n\n".join(requests)
    answer.reasoning = "\n\n".join(thoughts)
    answer.text = "\n\n".join(responses)
    for file in files:
        media_type = "image" if file.get("is_image") else ""
        add_file(question, file.get("file_name"), file.get("content"), media_type, builder)
    return question, answer
