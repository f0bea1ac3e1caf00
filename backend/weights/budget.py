"""How free memory is shared out between a model's weights and its cache."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

_WEIGHTS_SHARE = 0.9  # of the free memory; the rest is for the work of a step, and for other programs
_CONTEXT_STEP = 512  # tokens


@dataclass(frozen=True)
class Needs:
    """What a model takes with each setting of the int8 option."""

    floats: int  # its weights with int8 off
    int8: int
    cache: int  # for the shortest context that is worth loading the model for
    largest_share: float

    def weights(self, int8: bool) -> int:
        return self.int8 if int8 else self.floats

    def total(self, int8: bool) -> int:
        return self.weights(int8) + self.cache


def room_for_weights(free_bytes: int) -> int:
    return int(_WEIGHTS_SHARE * free_bytes)


def context_that_fits(bytes_at: Callable[[int], int], free_bytes: int, longest: int) -> int:
    """The most tokens whose cache takes at most half of the free memory, but never none.

    `bytes_at` gives the cache's size for a length. The answer is `longest`, or else a round number.
    """
    lengths = [*range(_CONTEXT_STEP, longest, _CONTEXT_STEP), longest]
    fitting = bisect_right(lengths, free_bytes // 2, key=bytes_at)
    return lengths[max(0, fitting - 1)]
