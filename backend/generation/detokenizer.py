"""Turns tokens into text as they arrive."""

from collections.abc import Callable, Sequence
from copy import copy

from backend.generation.vocabulary import PARTIAL_CHARACTER

_CONTEXT_TOKENS = 4


class Detokenizer:
    """The pieces add up to a one-shot decode, less a last character whose bytes never all came.

    A token's text can depend on what precedes it: SentencePiece drops a first space. So new tokens are
    decoded in a window, after a few tokens of context whose text has been given already.
    """

    def __init__(self, decode: Callable[[Sequence[int]], str], prompt: Sequence[int] = ()) -> None:
        self._decode = decode
        context = list(prompt[-_CONTEXT_TOKENS:])
        while context and PARTIAL_CHARACTER in decode(context):
            del context[0]
        self.is_in_character = False  # the latest token has only the first bytes of its last character
        self._start_after(context)

    def copy(self) -> "Detokenizer":
        twin = copy(self)
        twin._window = list(self._window)
        return twin

    def feed(self, token: int) -> str:
        self._window.append(token)
        text = self._decode(self._window)
        piece = text.rstrip(PARTIAL_CHARACTER)[self._characters_given :]
        self._characters_given += len(piece)

        self.is_in_character = text.endswith(PARTIAL_CHARACTER)
        if piece and not self.is_in_character:
            self._start_after(self._window[self._context_size :])
        return piece

    def _start_after(self, context: list[int]) -> None:
        self._window = context
        self._context_size = len(context)
        self._characters_given = len(self._decode(context))
