"""Reads one event of a reply's stream, in each of the shapes that servers give it."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from backend.files import well_formed
from backend.generation.writer import Piece, PieceKind


@dataclass(frozen=True)
class CallFragment:
    """A part of a tool call, or all of it. A server may leave out any of these."""

    index: int | None
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Chunk:
    pieces: list[Piece] = field(default_factory=list)
    call_fragments: list[CallFragment] = field(default_factory=list)
    arrived: float = 0.0  # by `time.perf_counter`
    finish_reason: str = ""
    prompt_tokens: int = 0  # the server's counts so far, if it gives them
    cached_tokens: int = 0
    reply_tokens: int = 0
    is_last: bool = False  # the stream's end mark

    @property
    def has_token(self) -> bool:
        return bool(self.pieces or self.call_fragments)


def read_chunk(event: dict[str, Any]) -> Chunk:
    """Raises `AttributeError`, `LookupError`, `TypeError` or `ValueError` for any other shape."""
    choice = (event.get("choices") or [{}])[0]
    # A server that does not stream sends a "message" in place of a "delta".
    delta = choice.get("delta") or choice.get("message") or {}
    usage = event.get("usage") or {}
    prompt_details = usage.get("prompt_tokens_details") or {}
    reasoning = delta.get("reasoning_content") or delta.get("reasoning")
    content = delta.get("content") or delta.get("refusal") or choice.get("text")
    arrived = time.perf_counter()
    pieces = [*_pieces_in(reasoning, "reasoning", arrived), *_pieces_in(content, "text", arrived)]
    fragments = map(_fragment_of, delta.get("tool_calls") or ())
    return Chunk(
        pieces=pieces,
        call_fragments=[each for each in fragments if each.id or each.name or each.arguments],
        arrived=arrived,
        finish_reason=str(choice.get("finish_reason") or ""),
        prompt_tokens=int(usage.get("prompt_tokens") or 0),
        cached_tokens=int(prompt_details.get("cached_tokens") or 0),
        reply_tokens=int(usage.get("completion_tokens") or 0),
    )


def _fragment_of(call: dict[str, Any]) -> CallFragment:
    function = call.get("function") or {}
    index = call.get("index")
    arguments = function.get("arguments")
    if not isinstance(arguments, str | None):  # some servers send the object itself
        arguments = json.dumps(arguments, ensure_ascii=False)
    return CallFragment(
        index=None if index is None else int(index),
        id=well_formed(str(call.get("id") or "")),
        name=well_formed(str(function.get("name") or "")),
        arguments=well_formed(arguments or ""),
    )


def _pieces_in(content: Any, kind: PieceKind, arrived: float) -> Iterator[Piece]:
    """Content is a string, a typed part, or a list of either. A reasoning part holds content in turn."""
    if not content:
        return
    if isinstance(content, str):
        yield Piece(well_formed(content), kind, arrived)
    elif isinstance(content, list):
        for part in content:
            yield from _pieces_in(part, kind, arrived)
    elif content.get("type") in ("thinking", "reasoning"):
        inner = content.get("thinking") or content.get("text") or content.get("summary")
        yield from _pieces_in(inner, "reasoning", arrived)
    else:
        yield from _pieces_in(content.get("text") or content.get("refusal"), kind, arrived)
