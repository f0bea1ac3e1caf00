"""Undoes JSON's escapes in text that arrives in pieces, so that phrases are found in what its strings say."""

import json
import re
from bisect import bisect_right
from operator import itemgetter

_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])|(?P<unfinished>\\(?:u[0-9a-fA-F]{0,3})?\Z)')


class Unescaper:
    """It can be copied with `copy`."""

    def __init__(self) -> None:
        self._unfinished = ""
        self._length = 0  # of the plain text
        # After each escape: a position in the plain text, and how much further on that is as written.
        self._shifts: tuple[tuple[int, int], ...] = ((0, 0),)

    def feed(self, piece: str) -> str:
        written = self._unfinished + piece
        self._unfinished = ""
        plain = ""
        done = 0
        shifts = [self._shifts[-1]]
        for escape in _ESCAPE.finditer(written):
            plain += written[done : escape.start()]
            done = escape.end()
            if escape["unfinished"]:
                self._unfinished = escape[0]
            else:
                plain += json.loads(f'"{escape[0]}"')
                _, shift = shifts[-1]
                shifts.append((self._length + len(plain), shift + len(escape[0]) - 1))
        plain += written[done:]

        self._shifts += tuple(shifts[1:])
        self._length += len(plain)
        return plain

    def as_written(self, position: int) -> int:
        """Where a position of the plain text is in the text as it was fed."""
        _, shift = self._shifts[bisect_right(self._shifts, position, key=itemgetter(0)) - 1]
        return position + shift
