"""How fast this machine can read memory at all, which bounds decoding."""

import statistics
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from benchmarks.common import Figures, seconds

_STREAMS = 4  # as many as `_sum_in_streams` reads
_WORD_BYTES = 8
_REPEATS = 16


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
        words_a_stream = size // (threads * _STREAMS * _WORD_BYTES)
        self._words = np.ones((threads, _STREAMS, words_a_stream), np.int64)
        self()  # compiles both ways

    def __call__(self) -> Figures:
        """Decoding reads the weights once a token, so reads a second are the most tokens a second."""
        in_one_stream = _median_seconds(lambda: _sum(self._words.ravel()))
        in_streams = _median_seconds(lambda: _sum_in_streams(self._words))
        return {"decode": 1 / min(in_one_stream, in_streams)}


def _median_seconds(work: Callable[[], object]) -> float:
    return statistics.median(seconds(work) for _ in range(_REPEATS))
