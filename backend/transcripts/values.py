"""Reads the values that chat exports have in common, in the many ways that they are written."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from backend.chat.message import Attachment
from backend.files import well_formed
from backend.transcripts.builder import ChatBuilder, Turn

Record = dict[str, Any]
_OTHER_TIME_FORMATS = ("%B %d, %Y %I:%M%p", "%B %d, %Y %I:%M %p", "%Y/%m/%d %H:%M:%S")
_SILLYTAVERN_TIME = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s.*")
_THOUGHTS = ("thinking", "reasoning", "think")
# What a service adds for its model, and never shows as part of the chat.
_UNSEEN = ("token_budget", "injected_prompt_block")
# What to call a part that is not text, by the first of these words in its type.
_LEFT_OUT = {
    "image": "images",
    "audio": "recordings",
    "video": "recordings",
    "result": "tool results",
    "output": "tool results",
    "tool": "tool calls",
    "call": "tool calls",
    "function": "tool calls",
    "code_interpreter": "tool calls",
    "file": "files",
    "document": "files",
}


def moment(value: Any) -> datetime | None:
    """From seconds, milliseconds or finer, or from ISO 8601. Without a zone, it is local time."""
    with suppress(ValueError, TypeError, OverflowError, OSError):
        seconds = float(value)
        while 1e11 < seconds < 1e21:
            seconds /= 1000
        return _if_plausible(datetime.fromtimestamp(seconds, UTC))
    text = _SILLYTAVERN_TIME.sub(r"\1/\2/\3 \4:\5:\6", str(value).strip()[:80])
    for form in (None, *_OTHER_TIME_FORMATS) if isinstance(value, str) else ():
        with suppress(ValueError, OverflowError, OSError):
            parsed = datetime.strptime(text, form) if form else datetime.fromisoformat(text.upper())
            return _if_plausible(parsed.astimezone(UTC))
    return None


def _if_plausible(when: datetime) -> datetime | None:
    return when if 1971 <= when.year <= 2999 else None


def first_of(record: Record, *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def text_of(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("a field that should be text is not")
    return "" if value is None else str(value)


def word(value: Any) -> str:
    """One of a fixed set of names, in whatever letter case it was written."""
    return "" if value is None else str(value).strip().lower()


def is_true(value: Any) -> bool:
    return word(value) in ("true", "1")


def table(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def records(value: Any) -> list[Record]:
    listed = [item for item in value if item is not None] if isinstance(value, list) else None
    if value and (listed is None or not all(isinstance(item, dict) for item in listed)):
        raise ValueError("a field that should be a list of objects is not")
    return listed or []


def count_of(value: Any) -> int:
    """How many things a field holds, be it a list, one thing or none."""
    return len(value) if isinstance(value, list) else int(bool(value))


def attachment(name: Any, text: Any) -> Attachment:
    return Attachment(well_formed(text_of(name)) or "pasted text", well_formed(text_of(text)))


def kind_of_file(media_type: Any) -> str:
    """What to count a file as when it is left out."""
    if "image" in word(media_type):
        return "images"
    return "recordings" if word(media_type).startswith(("audio", "video")) else "files"


def add_file(turn: Turn, name: Any, text: Any, media_type: Any, builder: ChatBuilder) -> None:
    """Attaches a file whose text is in the export, and counts any other."""
    if isinstance(text, str) and text.strip():
        turn.attachments.append(attachment(name, text))
    else:
        builder.left_out[kind_of_file(media_type)] += 1


def fill_from_parts(turn: Turn, content: Any, builder: ChatBuilder) -> Turn:
    """Takes text, null, or a list of parts. Parts that are not text are counted as left out."""
    texts = [turn.text]
    thoughts = [turn.reasoning]
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            texts.append(text_of(part))
            continue
        kind = word(first_of(part, "type", "content_type"))
        text = first_of(part, "text", "refusal")
        if kind in _THOUGHTS or is_true(part.get("thought")):
            thought = first_of(part, "thinking", "think", "text", "content") or part.get("summary")
            thoughts.append(fill_from_parts(Turn(), _unwrapped(thought), builder).text)
        elif text is not None:
            texts.append(text_of(_unwrapped(text)))
        elif not kind.endswith("text") and kind not in _UNSEEN:
            kind += word(part.get("fileType"))
            names = (name for clue, name in _LEFT_OUT.items() if clue in kind)
            builder.left_out[next(names, "other items")] += 1
    turn.text = "\n\n".join(filter(None, texts))
    turn.reasoning = "\n\n".join(filter(None, thoughts))
    return turn


def _unwrapped(text: Any) -> Any:
    """Jan and LibreChat follow OpenAI's Assistants API, which puts text in an object."""
    return text["value"] if isinstance(text, dict) and "value" in text else text


def index_of(value: object) -> int:
    """Some programs write 1 as 1.0 or "1"."""
    whole = str(value).strip().partition(".")[0]
    return int(whole) if whole.isdecimal() and len(whole) < 10 else 0
