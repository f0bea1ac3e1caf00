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
_LEFT_OUT = {"image": "images", "audio": "recordings", "result": "tool results", "output": "tool results"}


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


def is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1")


def table(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def records(value: Any) -> list[Record]:
    listed = [item for item in value if item is not None] if isinstance(value, list) else None
    if value and (listed is None or not all(isinstance(item, dict) for item in listed)):
        raise ValueError("a field that should be a list of objects is not")
    return listed or []


def attachment(name: Any, text: Any) -> Attachment:
    return Attachment(well_formed(text_of(name)) or "pasted text", well_formed(text_of(text)))


def fill_from_parts(turn: Turn, content: Any, builder: ChatBuilder) -> Turn:
    """Takes text, null, or a list of parts. Parts that are not text are counted as left out."""
    texts, thoughts = [turn.text], [turn.reasoning]
    for part in content if isinstance(content, list) else [content]:
        kind = str(first_of(part, "type", "content_type") or "").lower() if isinstance(part, dict) else ""
        if not isinstance(part, dict):
            texts.append(text_of(part))
        elif kind in ("thinking", "reasoning"):
            thoughts.append(
                fill_from_parts(Turn(), first_of(part, "thinking", "text", "content"), builder).text
            )
        elif (text := first_of(part, "text", "refusal")) is not None:
            texts.append(text_of(table(text).get("value") if isinstance(text, dict) else text))
        elif kind not in ("text", "token_budget"):
            is_call = "tool" in kind or "function" in kind
            kind += str(part.get("fileType", ""))
            what = next(
                (name for word, name in _LEFT_OUT.items() if word in kind),
                "tool calls" if is_call else "files",
            )
            builder.left_out[what] += 1
    turn.text, turn.reasoning = ("\n\n".join(filter(None, parts)) for parts in (texts, thoughts))
    return turn


def index_of(value: object) -> int:
    """Some programs write 1 as 1.0 or "1"."""
    whole = str(value).strip().partition(".")[0]
    return int(whole) if whole.isdecimal() and len(whole) < 10 else 0
