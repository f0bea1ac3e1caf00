"""Notices a reply that goes round in circles, whatever it is made of."""

from collections import defaultdict
from typing import NamedTuple

from backend.generation.repetition.spelling import Piece, key_of

_ANCHOR_TOKENS = 4  # a stretch is noticed to repeat once this many tokens have
_SHORTEST_LOOP = 32  # tokens


class LoopMark(NamedTuple):
    length: int
    period: int
    repeated: int
    has_looped: bool


class LoopDetector:
    """A reply is looping once it has written the same stretch three times in a row, and at length.

    The tokens of one character count as one.
    """

    def __init__(self) -> None:
        self.has_looped = False
        self._texts: list[str] = []  # without case and spaces
        self._keys: list[str] = []
        self._seen_at: dict[tuple[str, ...], list[int]] = defaultdict(list)  # the positions after an anchor
        self._period = 0  # the length of the stretch that is being repeated, or 0
        self._repeated = 0  # how many tokens in a row equal the one a period earlier

    @property
    def next_in_loop(self) -> str | None:
        """The key of the token that would go on with a loop, if there is one."""
        return self._keys[-self._period] if self._repeated >= self._threshold else None

    @property
    def is_stuck(self) -> bool:
        """A whole further round has passed without a word start at which to leave the loop."""
        return self._repeated >= self._threshold + self._period

    @property
    def _threshold(self) -> int:
        """How many repeated tokens make a loop. A reply that has had one needs fewer."""
        if self.has_looped:
            return 2 * _ANCHOR_TOKENS
        return max(2 * self._period, _SHORTEST_LOOP)

    @property
    def _anchor(self) -> tuple[str, ...]:
        return tuple(self._texts[-_ANCHOR_TOKENS:])

    def advance(self, piece: Piece) -> None:
        text = key_of(piece.text)
        self._texts.append(text)
        self._keys.append(piece.key)
        position = len(self._texts)
        seen_at = self._seen_at[self._anchor]

        if self._period and self._texts[-1 - self._period] == text:
            self._repeated += 1
        else:
            self._period = position - seen_at[-1] if seen_at else 0
            self._repeated = _ANCHOR_TOKENS if self._period else 0

        seen_at.append(position)
        if self._repeated >= self._threshold:
            self.has_looped = True

    def mark(self) -> LoopMark:
        return LoopMark(len(self._texts), self._period, self._repeated, self.has_looped)

    def rewind(self, mark: LoopMark) -> None:
        while len(self._texts) > mark.length:
            self._seen_at[self._anchor].pop()
            self._texts.pop()
            self._keys.pop()
        self._period = mark.period
        self._repeated = mark.repeated
        self.has_looped = mark.has_looped
