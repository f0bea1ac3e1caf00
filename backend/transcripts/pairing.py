"""Finds the call that each imported result answers. Some formats give no ids, and some repeat them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from backend.chat.parts import Part, ToolCall, ToolResult
from backend.transcripts.ids import digest
from backend.transcripts.turn import paragraphs

_CALL_ID_DIGITS = 24  # some servers refuse an id of over 40 characters

# What a call can be found by: its id, its name, or nothing but its turn.
_Clue = tuple[str, str]
_ANY_CALL = ("any", "")
CallIndex = dict[_Clue, list[ToolCall]]


class Paired(NamedTuple):
    results: list[ToolResult]  # each with its call's id and name
    without_a_call: int


def with_unique_ids(parts: Sequence[Part], message_id: str) -> Iterator[Part]:
    """A call keeps the file's id, unless it has none or an earlier call of the message has the same."""
    taken = {""}
    for place, part in enumerate(parts):
        if isinstance(part, ToolCall):
            if part.id in taken:
                part = replace(part, id=f"call_{digest(message_id, place)[:_CALL_ID_DIGITS]}")
            taken.add(part.id)
        yield part


def indexed(calls: Sequence[ToolCall]) -> CallIndex:
    """Made once for a message, which can have results on several branches."""
    index: CallIndex = {}
    for call in calls:
        for clue in (*_clues(call.id, call.name), _ANY_CALL):
            index.setdefault(clue, []).append(call)
    return index


def pair(calls: CallIndex, results: Sequence[ToolResult]) -> Paired:
    """A call can get its result in several pieces, as in ChatGPT. These become one."""
    finder = _CallFinder(calls)
    pieces: dict[ToolCall, list[ToolResult]] = defaultdict(list)
    without_a_call = 0
    for result in results:
        if call := finder.call_for(result):
            pieces[call].append(result)
        elif result.text.strip():
            without_a_call += 1
    return Paired([_joined(call, its_pieces) for call, its_pieces in pieces.items()], without_a_call)


def _joined(call: ToolCall, pieces: list[ToolResult]) -> ToolResult:
    text = paragraphs(*(piece.text for piece in pieces))
    return ToolResult(call.id, call.name, text, is_error=any(piece.is_error for piece in pieces))


class _CallFinder:
    def __init__(self, calls: CallIndex) -> None:
        self._calls = calls
        self._passed = Counter[_Clue]()  # how many of each clue's calls are known to have their results
        self._answered_ids: set[str] = set()
        self._last_answered: dict[_Clue, ToolCall] = {}

    def call_for(self, result: ToolResult) -> ToolCall | None:
        call = next(filter(None, self._candidates(result)), None)
        if call:
            self._answered_ids.add(call.id)
            self._last_answered |= dict.fromkeys(_clues(call.id, call.name), call)
        return call

    def _candidates(self, result: ToolResult) -> Iterator[ToolCall | None]:
        """The likeliest first."""
        by_id, by_name = _clues(result.call_id, result.name)
        yield self._next_waiting(by_id)
        yield self._next_waiting(by_name)
        yield self._last_answered.get(by_name)  # a further piece of that call's result
        if not result.call_id or by_id in self._calls:  # with any other id, it is for a call that is gone
            yield self._next_waiting(_ANY_CALL)
        yield self._last_answered.get(by_id)

    def _next_waiting(self, clue: _Clue) -> ToolCall | None:
        calls = self._calls.get(clue, [])
        for place in range(self._passed[clue], len(calls)):
            if calls[place].id not in self._answered_ids:
                return calls[place]
            self._passed[clue] += 1
        return None


def _clues(call_id: str, name: str) -> tuple[_Clue, _Clue]:
    return ("id", call_id), ("name", name)
