"""Reads one event of a reply's stream, in each of the shapes that servers give it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from backend.files import well_formed
from backend.generation.writer import Piece


@dataclass(frozen=True)
class Chunk:
    pieces: list[Piece] = field(default_factory=list)
    finish_reason: str = ""
    prompt_tokens: int = 0  # the server's counts so far, if it gives them
    reply_tokens: int = 0
    is_last: bool = False  # the stream's end mark


def read_chunk(event: dict[str, Any]) -> Chunk:
    """Raises `AttributeError`, `LookupError`, `TypeError` or `ValueError` for any other shape."""
    choice = (event.get("choices") or [{}])[0]
    delta = choice.get("delta") or choice.get("message") or {}  # a server that does not stream has the latter
    usage = event.get("usage") or {}
    reasoning = delta.get("reasoning_content") or delta.get("reasoning")
    content = delta.get("content") or delta.get("refusal") or choice.get("text")
    arrived = time.perf_counter()
    pieces = [
        Piece(well_formed(text), "reasoning" if is_reasoning else "text", arrived)
        for text, is_reasoning in (
            *_texts(reasoning, is_reasoning=True),
            *_texts(content, is_reasoning=False),
        )
    ]
    return Chunk(
        pieces=pieces,
        finish_reason=str(choice.get("finish_reason") or ""),
        prompt_tokens=int(usage.get("prompt_tokens") or 0),
        reply_tokens=int(usage.get("completion_tokens") or 0),
    )


def _texts(content: Any, is_reasoning: bool) -> Iterator[tuple[str, bool]]:
    """Content is a string, or a list of typed parts, in which reasoning is content of its own."""
    if not content:
        return
    if isinstance(content, str):
        yield content, is_reasoning
    elif isinstance(content, list):
        for part in content:
            yield from _texts(part, is_reasoning)
    elif content.get("type") in ("thinking", "reasoning"):
        inner = content.get("thinking") or content.get("text") or content.get("summary")
        yield from _texts(inner, is_reasoning=True)
    else:
        yield from _texts(content.get("text") or content.get("refusal"), is_reasoning)
