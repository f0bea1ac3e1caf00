"""Guesses the next tokens from text seen before, and has the engine check several in one step.

Every token is still sampled from the model's own logits, one at a time, so a guess changes how
fast a reply comes, and its distribution only by rounding.
"""

from collections import deque

from backend.engines.protocol import DraftChecker, Logits

LONGEST_DRAFT = 11
_ANCHOR_SIZES = (4, 2)
_LONGEST_MATCH = 8
# What one more token adds to a step, as a share of a step with one token.
_TOKEN_COST = 0.2
# Before any evidence, a guess after a match of n tokens is taken to be right n / (n + 4) of the time.
_DOUBT = 4
_PRIOR_WEIGHT = 4
_MEMORY = 0.97


class Guesser:
    """Learns how often its guesses are right, also from those that were never sent to the engine."""

    def __init__(self, tokens: list[int]) -> None:
        self._tokens: list[int] = []
        self._after: dict[tuple[int, ...], int] = {}
        self._source = self._match = 0  # where the guess is copied from, and how many tokens agree before it
        self._right = [0.0] * (_LONGEST_MATCH + 1)
        self._tried = [0.0] * (_LONGEST_MATCH + 1)
        for token in tokens:
            self._index(token)

    def accept(self, token: int) -> None:
        match = self._match
        is_right = bool(self._match) and self._tokens[self._source] == token
        self._right[match] = self._right[match] * _MEMORY + is_right
        self._tried[match] = self._tried[match] * _MEMORY + 1
        self._index(token)
        if is_right:
            self._source = self._source + 1
            self._match = min(match + 1, _LONGEST_MATCH)
        else:
            self._find_source()

    def draft(self, most: int) -> list[int]:
        """The length that promises the most tokens for the time, which may be none."""
        if not self._match:
            return []
        guess = self._tokens[self._source : self._source + most]
        best_length = 0
        best_rate = 1.0
        all_right = 1.0
        expected = 1.0
        for length in range(1, len(guess) + 1):
            all_right *= self._chance(min(self._match + length - 1, _LONGEST_MATCH))
            expected += all_right
            if (rate := expected / (1 + _TOKEN_COST * length)) > best_rate:
                best_length = length
                best_rate = rate
        return guess[:best_length]

    def _chance(self, match: int) -> float:
        prior = match / (match + _DOUBT)
        return (self._right[match] + _PRIOR_WEIGHT * prior) / (self._tried[match] + _PRIOR_WEIGHT)

    def _index(self, token: int) -> None:
        for size in _ANCHOR_SIZES:
            self._after[tuple(self._tokens[-size:])] = len(self._tokens)
        self._tokens.append(token)

    def _find_source(self) -> None:
        tokens = self._tokens
        found = (self._after.get(tuple(tokens[-size:])) for size in _ANCHOR_SIZES)
        self._source = next(filter(None, found), 0)
        self._match = 0
        while self._match < min(_LONGEST_MATCH, self._source):
            if tokens[self._source - self._match - 1] != tokens[-self._match - 1]:
                break
            self._match += 1


class Speculator:
    def __init__(self, engine: DraftChecker, context_length: int) -> None:
        self._engine = engine
        self._context_length = context_length
        self._guesser = Guesser(engine.tokens)
        self._checked: deque[tuple[int, Logits]] = deque()  # guesses in the cache, and the logits after each

    def advance(self, token: int) -> Logits:
        self._guesser.accept(token)
        if self._checked and self._checked[0][0] == token:
            return self._checked.popleft()[1]
        length = len(self._engine.tokens) - len(self._checked)
        self._engine.rewind(self._engine.nearest_mark(length))
        draft = self._guesser.draft(min(LONGEST_DRAFT, self._context_length - length - 1))
        first, *rest = self._engine.extend_scoring_each([token, *draft])
        self._checked = deque(zip(draft, rest, strict=True))
        return first  # type: ignore[no-any-return]
