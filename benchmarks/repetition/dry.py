"""The stock DRY rule at its usual settings, as an engine that wraps another."""

from collections.abc import Sequence

from backend.engines.protocol import Engine, Logits, Mark
from backend.generation.vocabulary import Vocabulary

_MULTIPLIER = 0.8
_BASE = 1.75
_ALLOWED_LENGTH = 2
_LONGEST_MATCH = 50
_BREAKERS = frozenset('\n:"*')  # a token with one of these ends a run


class DryEngine:
    """Penalises a token by the longest run that it would extend, anywhere in the context."""

    name = "dry"

    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
        self._engine = engine
        self.prompt_step = engine.prompt_step
        self.can_crop = engine.can_crop
        self.keeps_marks = engine.keeps_marks
        self.slack = engine.slack
        self.tokens = engine.tokens
        pieces = enumerate(vocabulary.pieces)
        self._breakers = {token for token, piece in pieces if not _BREAKERS.isdisjoint(piece)}

    def mark(self, length: int | None = None, passing: bool = False) -> Mark:
        return self._engine.mark(length, passing)

    def unmark(self, mark: Mark) -> None:
        self._engine.unmark(mark)

    def nearest_mark(self, length: int) -> Mark:
        return self._engine.nearest_mark(length)

    def rewind(self, mark: Mark) -> None:
        self._engine.rewind(mark)
        self.tokens = self._engine.tokens

    def extend(self, tokens: Sequence[int]) -> Logits:
        logits = self._engine.extend(tokens)
        longest: dict[int, int] = {}
        for place, token in enumerate(self.tokens):
            if token in self._breakers:
                continue
            length = self._match_before(place)
            if length >= _ALLOWED_LENGTH:
                longest[token] = max(length, longest.get(token, 0))

        for token, length in longest.items():
            logits[token] -= _MULTIPLIER * _BASE ** (length - _ALLOWED_LENGTH)
        return logits

    def _match_before(self, place: int) -> int:
        """How many tokens before `place` equal those at the end of the context."""
        tokens = self.tokens
        length = 0
        while length < min(place, _LONGEST_MATCH):
            token = tokens[-1 - length]
            if token in self._breakers or token != tokens[place - 1 - length]:
                break
            length += 1
        return length
