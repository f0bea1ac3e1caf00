"""Notices a reply that goes round in circles, whatever it is made of."""

_ANCHOR_TOKENS = 4
_SHORTEST_LOOP = 32


class LoopDetector:
    """A reply is looping once it has written the same stretch three times in a row, and at length."""

    def __init__(self) -> None:
        self.has_looped = False
        self._keys: list[str] = []
        self._last_seen: dict[tuple[str, ...], int] = {}
        self._period = 0
        self._run = 0

    @property
    def next_in_loop(self) -> str | None:
        return self._keys[-self._period] if self._run >= self._threshold else None

    @property
    def is_stuck(self) -> bool:
        """A whole further round has passed without a word start at which to leave the loop."""
        return self._run >= self._threshold + self._period

    @property
    def _threshold(self) -> int:
        return 2 * _ANCHOR_TOKENS if self.has_looped else max(2 * self._period, _SHORTEST_LOOP)

    def advance(self, key: str) -> None:
        self._keys.append(key)
        anchor = tuple(self._keys[-_ANCHOR_TOKENS:])
        position = len(self._keys)
        if self._period and self._keys[-1 - self._period] == key:
            self._run += 1
        else:
            self._period = position - self._last_seen.get(anchor, position)
            self._run = _ANCHOR_TOKENS if self._period else 0
        self._last_seen[anchor] = position
        self.has_looped |= self._run >= self._threshold
