"""Puts a reply's tool calls together from the fragments in its stream.

OpenAI numbers the calls, and gives an id and a name in the first fragment of each. Other servers leave out
the number or the id, give every call the same one, or repeat the name in every fragment.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from backend.chat.message import new_id
from backend.chat.parts import ToolCall
from backend.generation.turns import has_whole_arguments
from backend.remote.chunks import CallFragment

_ID_DIGITS = 24


@dataclass
class _OpenCall:
    index: int | None
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)  # of its arguments

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    @property
    def is_whole(self) -> bool:
        may_be_whole = bool(self.pieces) and self.pieces[-1].rstrip().endswith("}")
        return may_be_whole and has_whole_arguments(ToolCall(self.id, self.name, self.arguments))


class CallAssembler:
    """`earlier_ids` are those of the conversation's calls so far, which no new call may have."""

    def __init__(self, earlier_ids: Iterable[str]) -> None:
        self._earlier_ids = frozenset(earlier_ids)
        self._calls: list[_OpenCall] = []
        self._by_index: dict[int | None, _OpenCall] = {}  # the latest call with each
        self._by_index_and_id: dict[tuple[int | None, str], _OpenCall] = {}

    @property
    def has_begun(self) -> bool:
        return bool(self._calls)

    def add(self, fragment: CallFragment) -> None:
        call = self._call_before(fragment)
        if call and _repeats(fragment, call):
            return
        if call is None or _begins_another(fragment, call):
            call = self._begin(fragment)
        if fragment.name != call.name:
            call.name += fragment.name
        if fragment.arguments:
            call.pieces.append(fragment.arguments)

    def calls(self, is_complete: bool) -> list[ToolCall]:
        """In a reply that `is_complete`, a call without arguments needs none."""
        calls = []
        taken = {"", *self._earlier_ids}
        for call in self._calls:
            call_id = f"call_{new_id()[:_ID_DIGITS]}" if call.id in taken else call.id
            taken.add(call_id)
            needs_none = is_complete and not call.arguments.strip()
            calls.append(ToolCall(call_id, call.name, "{}" if needs_none else call.arguments))
        return calls

    def _call_before(self, fragment: CallFragment) -> _OpenCall | None:
        """The one that it belongs to, unless it begins another."""
        if fragment.id and (fragment.index, fragment.id) in self._by_index_and_id:
            return self._by_index_and_id[fragment.index, fragment.id]
        if fragment.index is not None:
            return self._by_index.get(fragment.index)
        return self._calls[-1] if self._calls else None

    def _begin(self, fragment: CallFragment) -> _OpenCall:
        call = _OpenCall(fragment.index, fragment.id)
        self._calls.append(call)
        self._by_index[fragment.index] = call
        self._by_index_and_id[fragment.index, fragment.id] = call
        return call


def _repeats(fragment: CallFragment, call: _OpenCall) -> bool:
    """Some servers send the whole call once more at its end. It must not be run twice."""
    is_same_call = bool(fragment.id) and (fragment.id, fragment.name) == (call.id, call.name)
    return is_same_call and call.is_whole and fragment.arguments == call.arguments


def _begins_another(fragment: CallFragment, call: _OpenCall) -> bool:
    if not (fragment.name and call.name):
        return False
    if fragment.id and call.id and fragment.id != call.id:
        return True
    if fragment.name != call.name:
        is_rest_of_name = fragment.index is not None and not call.pieces
        return not is_rest_of_name
    has_nothing_to_tell_it_by = fragment.index is None and not fragment.id
    return (has_nothing_to_tell_it_by or bool(fragment.arguments.strip())) and call.is_whole
