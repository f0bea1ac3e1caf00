"""How fast this machine can read memory at all, which bounds decoding."""

from typing import Any

import numba
import numpy as np

from benchmarks.common import Figures, seconds


@numba.njit(parallel=True)
def _sum_in_streams(words: Any) -> Any:
    """`words` is [thread, stream, word]. Several streams at once keep more reads in flight."""
    total = 0
    for thread in numba.prange(len(words)):
        a = words[thread, 0]
        b = words[thread, 1]
        c = words[thread, 2]
        d = words[thread, 3]
        own = 0
        for i in range(len(a)):
            own += a[i] + b[i] + c[i] + d[i]
        total += own
    return total


@numba.njit(parallel=True)
def _sum(words: Any) -> Any:
    return words.sum()


class PlainRead:
    """The better of two ways to add up a buffer as large as the weights."""

    def __init__(self, size: int) -> None:
        threads = numba.get_num_threads()
        self._words = np.ones((threads, 4, size // (32 * threads)), np.int64)
        self()

    def __call__(self) -> Figures:
        ways = (lambda: _sum(self._words.ravel()), lambda: _sum_in_streams(self._words))
        return {"decode": max(1 / float(np.median([seconds(way) for _ in range(16)])) for way in ways)}
