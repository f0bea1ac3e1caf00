"""What the repetition guard needs to know about the reply so far, in constant time a token."""

from backend.stops.folding import is_unspaced

_ANCHOR_TOKENS = 4
_SHORTEST_LOOP = 32


class WritingPosition:
    """Whether the reply is in code, and whether it is in the middle of a word."""

    def __init__(self) -> None:
        self._line_start = ""
        self._fence = ""
        self._in_backticks = False
        self._previous = ""
        # Only white space ends a word, so a URL, a path or snake_case is one word.
        self._in_word = False

    @property
    def in_code(self) -> bool:
        return bool(self._fence) or self._in_backticks

    def starts_word(self, piece: str) -> bool:
        return not self._in_word or piece[:1].isspace() or is_unspaced(piece[:1])

    def advance(self, piece: str) -> None:
        for point in piece:
            if point == "\n":
                self._line_start, self._in_backticks = "", False
            elif len(self._line_start) < 3 and (self._line_start or not point.isspace()):
                self._line_start += point
                if self._line_start in ("```", "~~~") and self._fence in ("", self._line_start):
                    self._fence = "" if self._fence else self._line_start
            if point == "`" and self._previous != "`":
                self._in_backticks = not self._in_backticks
            self._in_word = not point.isspace() and (self._in_word or point.isalnum())
            self._previous = point


class LoopDetector:
    """A reply is looping once it has written the same stretch three times in a row, and at length."""

    def __init__(self) -> None:
        self.has_looped = False
        self._keys: list[str] = []
        self._last_seen: dict[tuple[str, ...], int] = {}
        self._period = 0
        self._run = 0

    @property
    def is_stuck(self) -> bool:
        """A whole further round has passed without a word start at which to leave the loop."""
        return self._run >= self._threshold + self._period

    @property
    def _threshold(self) -> int:
        return max(2 * self._period, _SHORTEST_LOOP)

    def advance(self, key: str) -> None:
        self._keys.append(key)
        anchor, position = tuple(self._keys[-_ANCHOR_TOKENS:]), len(self._keys)
        if self._period and self._keys[-1 - self._period] == key:
            self._run += 1
        else:
            self._period = position - self._last_seen.get(anchor, position)
            self._run = _ANCHOR_TOKENS if self._period else 0
        self._last_seen[anchor] = position
        self.has_looped |= self._run >= self._threshold
