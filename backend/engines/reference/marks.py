"""The marks of a cache that cannot be cropped. Each is a copy of its state, so there are only a few."""

from itertools import pairwise

from backend.engines.reference.cache_copy import CacheCopy

MOST_MARKS = 4
MOST_BYTES = 512 << 20
_LATEST_MARKS = 2  # a retry and the next turn go back to these, so they are the last to be forgotten

Marks = dict[int, CacheCopy]  # by length, the shortest first


def size_of(marks: Marks) -> int:
    return sum(copy.size for copy in marks.values())


def forget_excess(marks: Marks) -> None:
    while len(marks) > MOST_MARKS or size_of(marks) > MOST_BYTES:
        del marks[_least_useful(list(marks))]


def _least_useful(lengths: list[int]) -> int:
    """A mark saves reading the tokens between it and the mark before, so this is the one with the fewest."""
    earlier = lengths[:-_LATEST_MARKS]
    if not earlier:
        return lengths[0]
    tokens_saved = {length: length - before for before, length in pairwise([0, *earlier])}
    return min(earlier, key=lambda length: tokens_saved[length])
