"""Cuts a document's text into passages, at the most natural breaks that are near."""

import re
from typing import NamedTuple

PASSAGE_BYTES = 350  # at most, in UTF-8: that measures tokens more evenly across scripts than characters do

# From the best place for a cut to the worst. A passage ends with the last match in its second half.
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n[ \t]*\n", r"[.!?。！？]\n", r"[.!?]\s|[。！？।]", r"\n", r"[\s、，]")
]
_VISIBLE = re.compile(r"\S")


class Span(NamedTuple):
    start: int
    end: int


def split(text: str) -> list[Span]:
    """In order, without overlap. Only white space lies between them."""
    spans = []
    start = 0
    while visible := _VISIBLE.search(text, start):
        if visible.start() - start > PASSAGE_BYTES // 4:  # a line keeps its indent, but not a long blank
            start = visible.start()
        end = _end_of_passage(text, start, visible.end())
        spans.append(Span(start, end))
        start = end
    return spans


def _end_of_passage(text: str, start: int, earliest: int) -> int:
    encoded = text[start : start + PASSAGE_BYTES].encode(errors="replace")
    length = len(encoded[:PASSAGE_BYTES].decode(errors="ignore"))
    latest = start + length
    if latest >= len(text):
        return len(text)
    for pattern in _BREAKS:
        ends = [match.end() for match in pattern.finditer(text, max(earliest, start + length // 2), latest)]
        if ends:
            return ends[-1]
    return latest
