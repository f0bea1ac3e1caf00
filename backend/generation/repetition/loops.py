"""Notices a reply that goes round in circles, whatever it is made of."""

_ANCHOR_TOKENS = 4  # a stretch is noticed to repeat once this many tokens have
_SHORTEST_LOOP = 32  # tokens


class LoopDetector:
    """A reply is looping once it has written the same stretch three times in a row, and at length."""

    def __init__(self) -> None:
        self.has_looped = False
        self._keys: list[str] = []
        self._last_seen: dict[tuple[str, ...], int] = {}  # the position after each anchor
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

    def advance(self, key: str) -> None:
        self._keys.append(key)
        anchor = tuple(self._keys[-_ANCHOR_TOKENS:])
        position = len(self._keys)

        if self._period and self._keys[-1 - self._period] == key:
            self._repeated += 1
        else:
            self._period = position - self._last_seen.get(anchor, position)
            self._repeated = _ANCHOR_TOKENS if self._period else 0

        self._last_seen[anchor] = position
        if self._repeated >= self._threshold:
            self.has_looped = True
