"""Turns tokens into text as they arrive."""

from collections.abc import Callable, Sequence

_UNFINISHED = "\ufffd"
_CONTEXT_TOKENS = 4


class Detokenizer:
    """The pieces add up to a one-shot decode, less a last character whose bytes never all came."""

    def __init__(self, decode: Callable[[Sequence[int]], str], prompt: Sequence[int] = ()) -> None:
        self._decode = decode
        # A token's text can depend on what precedes it (SentencePiece drops a first space).
        context = list(prompt[-_CONTEXT_TOKENS:])
        while context and _UNFINISHED in decode(context):
            del context[0]
        self._start_after(context)

    def feed(self, token: int) -> str:
        self._window.append(token)
        text = self._decode(self._window)
        piece = text.rstrip(_UNFINISHED)[self._given :]
        self._given += len(piece)
        if piece and not text.endswith(_UNFINISHED):
            self._start_after(self._window[self._context_size :])
        return piece

    def _start_after(self, context: list[int]) -> None:
        self._window = context
        self._context_size = len(context)
        self._given = len(self._decode(context))
