"""How fast a download is going."""

import time
from collections import deque

_REMEMBERED_SECONDS = 8
_LEAST_SECONDS = 0.5


class Pace:
    def __init__(self) -> None:
        self._marks: deque[tuple[float, int]] = deque()

    def note(self, done: int) -> None:
        now = time.monotonic()
        if done and (not self._marks or now - self._marks[-1][0] > 0.1):  # a resumed download jumps from 0
            self._marks.append((now, done))
        while len(self._marks) > 2 and now - self._marks[0][0] > _REMEMBERED_SECONDS:
            self._marks.popleft()

    def describe(self, done: int, total: int) -> str:
        sizes = f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        (start, first), (end, last) = (self._marks[0], self._marks[-1]) if self._marks else ((0, 0), (0, 0))
        if end - start < _LEAST_SECONDS:
            return sizes
        if (speed := (last - first) / (end - start)) <= 0:
            return f"{sizes} · waiting for the connection"
        left = (total - done) / speed
        time_left = (
            f"{left:.0f} s"
            if left < 90
            else f"{left / 60:.0f} min"
            if left < 5400
            else f"{left / 3600:.1f} h"
        )
        return f"{sizes} · {speed / 1e6:.1f} MB/s · {time_left} left"
