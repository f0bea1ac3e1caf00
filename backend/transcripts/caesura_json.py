"""Our own format, which keeps everything."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import pairwise
from typing import Any, TypeVar

import msgspec

from backend.chat.chat import Chat
from backend.chat.fields import fields_of
from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.transcripts.builder import digest

_FORMAT = "caesura-chats"
_VERSION = 1
T = TypeVar("T")


def write(chats: Iterable[Chat]) -> Iterator[str]:
    yield f'{{\n"format": "{_FORMAT}",\n"version": {_VERSION},\n"chats": [\n'
    for index, chat in enumerate(chats):
        yield ",\n" * bool(index) + json.dumps(_to_plain(chat), ensure_ascii=False, indent=2)
    yield "\n]}\n"


def matches(record: dict[str, Any]) -> bool:
    return str(record.get("format")).strip().lower() == _FORMAT


def chats_in(document: dict[str, Any], source: str) -> list[Any]:
    if not (version := str(document.get("version")).strip().removesuffix(".0")).isdecimal():
        raise CaesuraError(f"{source} has no valid version number; use another copy of it.")
    if len(version) > 9 or int(version) > _VERSION:
        raise CaesuraError(f"{source} was saved by a newer Caesura; update Caesura to open it.")
    return chats if isinstance(chats := document.get("chats"), list) else []


def from_plain(plain: Any) -> Chat:
    """Raises `ValueError` for one that is damaged."""
    try:
        return _from_plain(msgspec.convert(plain, dict[str, Any]))
    except (msgspec.ValidationError, OverflowError) as error:
        raise ValueError(str(error)) from error


def _to_plain(chat: Chat) -> dict[str, Any]:
    """Replies name their settings by a place in `reply_settings`, since most share them."""
    used = list(dict.fromkeys(message.settings for message in chat.tree if message.settings))
    tree = [fields_of(m) | {"settings": used.index(m.settings) if m.settings else None} for m in chat.tree]
    plain: dict[str, Any] = msgspec.to_builtins(fields_of(chat) | {"tree": tree, "reply_settings": used})
    return plain


def _from_plain(plain: dict[str, Any]) -> Chat:
    own = {"id": digest(plain)} | _without_nulls(plain)
    used = dict(enumerate(_convert(own.pop("reply_settings", []), list[Settings])))
    tree = msgspec.convert(own.get("tree", []), list[dict[str, Any]])
    messages = [{"id": digest(place, message)} | _tidied(message) for place, message in enumerate(tree)]
    if not any("parent_id" in message for message in tree):  # written by hand, as a plain list
        for earlier, later in pairwise(messages):
            later["parent_id"] = earlier["id"]
    chat = _convert(own | {"tree": messages}, Chat)
    # A time without a zone could not be compared with others.
    chat.created, chat.updated = chat.created.astimezone(UTC), chat.updated.astimezone(UTC)
    for message, given in zip(chat.tree, tree, strict=True):
        message.created = message.created.astimezone(UTC)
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
    elif isinstance(given, list) and isinstance(understood, list | tuple):
        for pair in zip(given, understood, strict=True):
            _check_nothing_was_skipped(*pair)
