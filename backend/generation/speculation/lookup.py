"""Prompt lookup: guesses that a reply which has begun to repeat earlier text goes on in the same way."""

from collections.abc import Sequence
from itertools import takewhile

from backend.engines.picture_tokens import PictureToken
from backend.engines.protocol import shared_length

_NGRAM_SIZES = (4, 2)  # how many of the latest tokens to look for in the earlier text, the surer size first
_LONGEST_MATCH = 8  # longer matches share the statistics of this length
# Before any evidence, a guess after a match of n tokens is taken to be right n / (n + 4) of the time.
_DOUBT = 4
_PRIOR_WEIGHT = 4  # that assumption counts as much as this many guesses
_DECAY = 0.97  # with each guess, the earlier ones count this much less


class Lookup:
    """Where the latest tokens have occurred before, it guesses what followed them then.

    It learns how often its guesses are right, also from those that were never sent to the engine.
    """

    def __init__(self, tokens: list[int]) -> None:
        self._tokens: list[int] = []
        self._position_after: dict[tuple[int, ...], int] = {}  # for the last occurrence of each n-gram
        self._source = 0  # the position from which the guess is copied
        self._match = 0  # how many tokens before that position agree with the latest
        self._right = [0.0] * (_LONGEST_MATCH + 1)  # by the length of the match
        self._tried = [0.0] * (_LONGEST_MATCH + 1)
        for token in tokens:
            self._index(token)

    def accept(self, token: int) -> None:
        match = self._match
        is_right = match > 0 and self._tokens[self._source] == token
        self._right[match] = self._right[match] * _DECAY + is_right
        self._tried[match] = self._tried[match] * _DECAY + 1

        self._index(token)
        if is_right:
            self._source += 1
            self._match = min(match + 1, _LONGEST_MATCH)
        else:
            self._source = self._find_source()
            self._match = self._match_before(self._source)

    def follow(self, tokens: list[int]) -> None:
        """The text is now this one, which may differ from the one before at its end."""
        shared = shared_length(self._tokens, tokens)
        while len(self._tokens) > shared:
            self._remove_last()
        for token in tokens[shared:]:
            self._index(token)
        self._source = self._find_source()
        self._match = self._match_before(self._source)

    def guess(self, costs: Sequence[float], rate_to_beat: float = 1) -> list[int]:
        """Cut to the length that promises the most tokens a step. That may be none.

        `costs` has what each guess would add to the step, for as many as are allowed.
        """
        if not self._match:
            return []
        following = self._tokens[self._source : self._source + len(costs)]
        guess = list(takewhile(lambda token: not isinstance(token, PictureToken), following))
        best_length = 0
        best_rate = rate_to_beat
        chance_of_all = 1.0
        expected_tokens = 1.0
        for length in range(1, len(guess) + 1):
            chance_of_all *= self._chance(min(self._match + length - 1, _LONGEST_MATCH))
            expected_tokens += chance_of_all
            rate = expected_tokens / (1 + sum(costs[:length]))
            if rate > best_rate:
                best_length = length
                best_rate = rate
        return guess[:best_length]

    def _chance(self, match: int) -> float:
        prior = match / (match + _DOUBT)
        return (self._right[match] + _PRIOR_WEIGHT * prior) / (self._tried[match] + _PRIOR_WEIGHT)

    def _index(self, token: int) -> None:
        for size in _NGRAM_SIZES:
            self._position_after[tuple(self._tokens[-size:])] = len(self._tokens)
        self._tokens.append(token)

    def _remove_last(self) -> None:
        self._tokens.pop()
        for size in _NGRAM_SIZES:
            self._position_after.pop(tuple(self._tokens[-size:]), None)

    def _find_source(self) -> int:
        """0 if the latest tokens are new."""
        for size in _NGRAM_SIZES:
            if position := self._position_after.get(tuple(self._tokens[-size:])):
                return position
        return 0

    def _match_before(self, position: int) -> int:
        tokens = self._tokens
        longest = min(_LONGEST_MATCH, position)
        match = 0
        while match < longest and tokens[position - match - 1] == tokens[-match - 1]:
            match += 1
        return match
