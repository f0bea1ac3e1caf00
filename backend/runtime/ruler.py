"""How large documents and prompts are for one model."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from backend.chat.parts import Attachment
from backend.generation.cutting import Cut
from backend.generation.request import Request

_CHARACTERS_COUNTED_AT_ONCE = 40_000


class PromptSize(NamedTuple):
    tokens: int  # with those of a reply that is being continued
    cut: Cut


class TokenCounts:
    """Counts a document's tokens once, and no further than is needed."""

    def __init__(self) -> None:
        self._counted: WeakKeyDictionary[Attachment, tuple[int, int]] = WeakKeyDictionary()

    def up_to(self, limit: float, document: Attachment, count_tokens: Callable[[str], int]) -> int:
        """The count, or some number above `limit`."""
        characters, tokens = self._counted.get(document, (0, 0))
        while characters < len(document.text) and tokens <= limit:
            tokens += count_tokens(document.text[characters : characters + _CHARACTERS_COUNTED_AT_ONCE])
            characters += _CHARACTERS_COUNTED_AT_ONCE
        self._counted[document] = (characters, tokens)
        return tokens


class Ruler(NamedTuple):
    """What a model has to tell about sizes."""

    count_tokens: Callable[[str], int]
    measure: Callable[[Request], PromptSize | None]  # None if the request does not fit
    counts: TokenCounts
    is_on_cpu: bool
