"""SillyTavern's JSONL: a header, then a message a line. Its swipes become versions."""

from backend.transcripts.builder import ChatBuilder, Turn
from backend.transcripts.values import (
    Record,
    count_of,
    index_of,
    is_true,
    kind_of_file,
    moment,
    records,
    table,
    text_of,
)


def is_line(record: Record) -> bool:
    return "mes" in record or is_header(record)


def is_header(record: Record) -> bool:
    names_both = {"user_name", "character_name"} <= record.keys()
    return "mes" not in record and ("chat_metadata" in record or names_both)


def matches(record: Record) -> bool:
    messages = record.get("messages")
    return isinstance(messages, list) and any(is_line(table(message)) for message in messages[:1])


def read(record: Record, builder: ChatBuilder) -> None:
    for line in records(record["messages"]):
        if "mes" not in line:
            builder.created = moment(line.get("create_date"))
            name = text_of(line.get("character_name"))
            builder.title = "" if name == "unused" else name
        elif is_true(line.get("is_system")) and (calls := table(line.get("extra")).get("tool_invocations")):
            builder.left_out["tool calls"] += count_of(calls)
        elif is_true(line.get("is_system")) and table(line.get("extra")).get("type"):
            builder.left_out["system notes"] += 1  # without a type, it is a message that was only hidden
        else:
            versions, chosen = _versions(line, builder)
            builder.append(*versions, chosen=chosen)
            if not builder.title and not is_true(line.get("is_user")):
                builder.title = text_of(line.get("name"))


def _versions(line: Record, builder: ChatBuilder) -> tuple[list[Turn], int]:
    def turn(text: object, about: Record) -> Turn:
        extra = table(about.get("extra"))
        created = moment(about.get("send_date")) or moment(line.get("send_date"))
        role = "user" if is_true(line.get("is_user")) else "assistant"
        return Turn(
            role, text_of(text), text_of(extra.get("reasoning")), created, text_of(extra.get("model"))
        )

    _count_files(table(line.get("extra")), builder)
    swipes, details = (
        value if isinstance(value := line.get(key), list) else [] for key in ("swipes", "swipe_info")
    )
    versions = [turn(text, table(details[n]) if n < len(details) else {}) for n, text in enumerate(swipes)]
    chosen = max(0, min(index_of(line.get("swipe_id")), len(versions) - 1))
    versions[chosen : chosen + 1] = [turn(line["mes"], line)]  # an edit may have changed only `mes`
    return versions, chosen


def _count_files(extra: Record, builder: ChatBuilder) -> None:
    """Only their addresses are in the chat. Older releases have one of each kind, and newer ones lists."""
    builder.left_out["images"] += count_of(extra.get("image_swipes") or extra.get("image"))
    builder.left_out["recordings"] += count_of(extra.get("video"))
    builder.left_out["files"] += count_of(extra.get("files") or extra.get("file"))
    for media in records(extra.get("media")):
        builder.left_out[kind_of_file(media.get("type") or "image")] += 1
