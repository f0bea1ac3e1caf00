"""Our own format, which keeps everything."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from backend.chat.chat import Chat
from backend.chat.fields import fields_of
from backend.chat.settings import Settings
from backend.errors import CaesuraError

_FORMAT = "caesura-chats"
_VERSION = 1
T = TypeVar("T")


def write(chats: Sequence[Chat]) -> str:
    document = {"format": _FORMAT, "version": _VERSION, "chats": [_to_plain(chat) for chat in chats]}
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
        if msgspec.convert(document.get("version"), int, strict=False) > _VERSION:
            raise CaesuraError(f"{source} was saved by a newer Caesura; update Caesura to open it.")
        chats = [_from_plain(plain) for plain in msgspec.convert(document.get("chats"), list[dict[str, Any]])]
    except (msgspec.ValidationError, ValueError) as error:
        raise CaesuraError(f"{source} is damaged ({str(error)[:200]}); use another copy of it.") from error
    if not chats:
        raise CaesuraError(f"{source} holds no chat; choose another transcript.")
    return chats


def _to_plain(chat: Chat) -> dict[str, Any]:
    """Replies name their settings by a place in `reply_settings`, since most share them."""
    used = list(dict.fromkeys(message.settings for message in chat.tree if message.settings))
    tree = [fields_of(m) | {"settings": used.index(m.settings) if m.settings else None} for m in chat.tree]
    plain: dict[str, Any] = msgspec.to_builtins(fields_of(chat) | {"tree": tree, "reply_settings": used})
    return plain


def _from_plain(plain: dict[str, Any]) -> Chat:
    own = _without_nulls(plain)
    used = dict(enumerate(_convert(own.pop("reply_settings", []), list[Settings])))
    tree = msgspec.convert(own.get("tree", []), list[dict[str, Any]])
    chat = _convert(own | {"tree": [_tidied(message) for message in tree]}, Chat)
    for message, given in zip(chat.tree, tree, strict=True):
        if (place := msgspec.convert(given.get("settings"), int | None, strict=False)) is not None:
            if place not in used:
                raise ValueError(f"message {message.id} names settings that are missing")
            message.settings = used[place]
    if chat.tree and chat.current_id is None:
        chat.current_id = chat.tree[-1].id
    return chat


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _tidied(message: dict[str, Any]) -> dict[str, Any]:
    return _without_nulls(message | {"settings": None, "role": str(message.get("role")).strip().lower()})


def _convert(given: Any, kind: type[T]) -> T:
    converted = msgspec.convert(given, kind, strict=False)
    _check_nothing_was_skipped(given, msgspec.to_builtins(converted))
    return converted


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
