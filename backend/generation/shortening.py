"""Cuts a text down to a number of tokens."""

import re
from bisect import bisect_right
from collections.abc import Callable

CountTokens = Callable[[str], int]

_MOST_CHARACTERS_A_TOKEN = 16  # on average, so that megabytes are not tokenised for the sake of their start
# The best first. A full stop after a digit may only number an item of a list.
_PLACES_TO_END = (r"\n\n", r"\n", r"(?<!\d)[.!?]\s|[。！？]", r"\s")
_ELLIPSIS = " …"


def start_within(text: str, tokens: int, count_tokens: CountTokens) -> str:
    """A start of the text that has at most so many tokens. It ends with a paragraph or sentence if it can."""
    start = text[: max(0, tokens) * _MOST_CHARACTERS_A_TOKEN]
    if start == text and count_tokens(text) <= tokens:
        return text
    lengths = range(1, len(start) + 1)
    return to_last_break(start[: bisect_right(lengths, tokens, key=lambda end: count_tokens(start[:end]))])


def to_last_break(text: str) -> str:
    """Takes an unfinished end off a text, but never more than a quarter of it."""
    for pattern in _PLACES_TO_END:
        ends = [found.end() for found in re.compile(pattern).finditer(text, len(text) * 3 // 4)]
        if ends:
            return text[: ends[-1]]
    return text


def shortened(text: str, tokens: int, count_tokens: CountTokens) -> str:
    """The text, or its start with an ellipsis."""
    if start_within(text, tokens, count_tokens) == text:
        return text
    start = start_within(text, tokens - count_tokens(_ELLIPSIS), count_tokens).rstrip()
    return start + _ELLIPSIS if start else ""
