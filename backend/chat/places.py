"""Keeps what a reply records of its branch true, as messages before it are deleted and restored.

An ending names messages by their places, which editing, branching off and importing all leave as they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from backend.chat.events import Finished
from backend.chat.message import Message

# By a message's id: the places that the deleted messages before it would have if all were back, ascending.
Gaps = Mapping[str, Sequence[int]]


class ReplyPlaces:
    """Call `remember` before messages are deleted or restored, and `shift` after it."""

    def __init__(self) -> None:
        # By message id: the ending as it would be with every message back, and as it was last left.
        self._without_gaps: dict[str, Finished] = {}
        self._shifted: dict[str, Finished] = {}

    def remember(self, messages: Sequence[Message], gaps: Gaps) -> None:
        for message in messages:
            ending = message.ending
            if ending and ending is not self._shifted.get(message.id):  # it was written or continued since
                self._shifted[message.id] = ending
                for place in gaps[message.id]:
                    ending = _with_unseen_message(ending, place)
                self._without_gaps[message.id] = ending

    def shift(self, messages: Sequence[Message], gaps: Gaps) -> list[Message]:
        """Gives those that have changed."""
        changed = []
        for message in messages:
            if message.ending is None or message.id not in self._without_gaps:
                continue
            ending = self._without_gaps[message.id]
            for place in reversed(gaps[message.id]):
                ending = _without_message(ending, place)
            if ending is not message.ending and ending != message.ending:
                message.ending = self._shifted[message.id] = ending
                changed.append(message)
        return changed


def _with_unseen_message(ending: Finished, place: int) -> Finished:
    is_before_cut = place < ending.dropped_messages + len(ending.kept_messages)
    missed = _moved(ending.missed_messages, place, 1)
    return replace(
        ending,
        dropped_messages=ending.dropped_messages + is_before_cut,
        kept_messages=_moved(ending.kept_messages, place, 1),
        missed_messages=missed if is_before_cut else tuple(sorted((*missed, place))),
    )


def _without_message(ending: Finished, place: int) -> Finished:
    is_before_cut = place < ending.dropped_messages + len(ending.kept_messages)
    if not (is_before_cut or ending.missed_messages):
        return ending
    was_dropped = is_before_cut and place not in ending.kept_messages
    return replace(
        ending,
        dropped_messages=ending.dropped_messages - was_dropped,
        kept_messages=_closed_up(ending.kept_messages, place),
        missed_messages=_closed_up(ending.missed_messages, place),
    )


def _closed_up(places: Sequence[int], removed: int) -> tuple[int, ...]:
    return _moved([place for place in places if place != removed], removed, -1)


def _moved(places: Sequence[int], start: int, step: int) -> tuple[int, ...]:
    return tuple(place + step if place >= start else place for place in places)
