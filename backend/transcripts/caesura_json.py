"""Our own format, which keeps everything."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from backend.chat.chat import Chat
from backend.errors import CaesuraError

_FORMAT = "caesura-chats"
_VERSION = 1


def write(chats: Sequence[Chat]) -> str:
    document = {"format": _FORMAT, "version": _VERSION, "chats": msgspec.to_builtins(chats)}
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def read(text: str, source: str) -> list[Chat]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        place = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise CaesuraError(
            f"{source} is not valid JSON{place}; choose a transcript that Caesura saved as JSON."
        ) from error
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise CaesuraError(f"{source} is not a Caesura transcript; choose one that Caesura saved as JSON.")
    try:
        if msgspec.convert(document.get("version"), int) > _VERSION:
            raise CaesuraError(f"{source} was saved by a newer Caesura; update Caesura to open it.")
        chats = msgspec.convert(document.get("chats"), list[Chat])
        _check_nothing_was_skipped(document["chats"], msgspec.to_builtins(chats))
    except (msgspec.ValidationError, ValueError) as error:
        raise CaesuraError(f"{source} is damaged ({str(error)[:200]}); use another copy of it.") from error
    if not chats:
        raise CaesuraError(f"{source} holds no chat; choose another transcript.")
    return chats


def _check_nothing_was_skipped(given: Any, understood: Any) -> None:
    """A misspelt field would otherwise read as an empty one, and its words would be lost."""
    if isinstance(given, dict):
        for key, value in given.items():
            if key not in understood:
                raise ValueError(f"unknown field {key!r}")
            _check_nothing_was_skipped(value, understood[key])
    elif isinstance(given, list):
        for pair in zip(given, understood, strict=True):
            _check_nothing_was_skipped(*pair)
