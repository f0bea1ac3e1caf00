"""Where the text that is being searched for shows in one message."""

from typing import NamedTuple

from backend import Message
from backend.storage.search import spans_of
from gui.state.chats.search import Search
from gui.views.widgets.marks import Span, marked

_MOST_MARKS = 100  # in one message, around the current match; each slows every repaint
_NO_BREAK_SPACE = "\u00a0"


class SearchMarks(NamedTuple):
    spans: list[Span]
    current_start: int | None = None  # where the match that the user is at starts, if it is in this text


def search_marks(search: Search, message: Message, shown_texts: list[str]) -> list[SearchMarks]:
    """For each of the message's texts. It has several where tool calls stand between them."""
    if not search.wanted:
        return [SearchMarks([]) for _ in shown_texts]
    found_in_each = [spans_of(search.wanted, text.replace(_NO_BREAK_SPACE, " ")) for text in shown_texts]
    current = _current_occurrence(search, message, sum(map(len, found_in_each)))
    marks = []
    earlier = 0
    for found in found_in_each:
        is_current_here = current is not None and 0 <= current - earlier < len(found)
        marks.append(
            _marks_for(found, current - earlier if current is not None and is_current_here else None)
        )
        earlier += len(found)
    return marks


def _marks_for(found: list[tuple[int, int]], current: int | None) -> SearchMarks:
    first = max(0, (current or 0) - _MOST_MARKS // 2)

    spans = []
    for occurrence, (start, end) in enumerate(found[first : first + _MOST_MARKS], first):
        style = marked("accent", "on_accent") if occurrence == current else marked()
        spans.append((start, end, style))
    if current is None:
        return SearchMarks(spans)
    current_start, _ = found[current]
    return SearchMarks(spans, current_start)


def _current_occurrence(search: Search, message: Message, shown_count: int) -> int | None:
    if search.match is None or not shown_count:
        return None
    matched_message, occurrence = search.match
    if matched_message is not message:
        return None
    return min(occurrence, shown_count - 1)  # the search counts in the source, which may have more
