"""Which messages of a branch the model still sees, going by its latest reply."""

from enum import StrEnum
from typing import NamedTuple

from backend import Chat, Message
from backend.chat.context import before_cut, left_out, summarised_count


class Standing(StrEnum):
    """The value is the mark on a message."""

    IN_CONTEXT = ""
    PINNED = "Pinned"
    LEFT_OUT = "Out of context"
    SUMMARISED = "Only in the summary"


class ContextMap(NamedTuple):
    cut: int = 0  # the place from which on every message is in the context
    left_out: frozenset[int] = frozenset()
    summarised: int = 0  # how many of the first messages the summary covers
    pinned: frozenset[int] = frozenset()
    used_summary: bool = False
    summary_gave_way: bool = False

    @classmethod
    def of(cls, chat: Chat, branch: list[Message]) -> "ContextMap":
        ending = next((message.ending for message in reversed(branch) if message.ending), None)
        cut = len(before_cut(branch)) if ending and ending.dropped_messages else 0
        pinned_ids = set(chat.pinned_ids)
        pinned = (place for place, message in enumerate(branch) if message.id in pinned_ids)
        return cls(
            cut,
            frozenset(place for place in left_out(ending) if place < cut) if ending else frozenset(),
            summarised_count(chat.summary, branch),
            frozenset(pinned if pinned_ids else ()),
            used_summary=bool(ending and ending.used_summary),
            summary_gave_way=bool(ending and ending.summary_gave_way),
        )

    def standing_at(self, place: int) -> Standing:
        if place in self.pinned:
            return Standing.PINNED
        if place not in self.left_out:
            return Standing.IN_CONTEXT
        is_summarised = place < self.summarised and not self.summary_gave_way
        return Standing.SUMMARISED if is_summarised else Standing.LEFT_OUT

    def describe_cut(self) -> str:
        has_pins = any(place < self.cut for place in self.pinned)
        exception = ", except what is pinned" if has_pins else ""
        if self.summarised and self.summary_gave_way:
            return f"The summary did not fit, so the model did not see what is above{exception}"
        if self.summarised >= self.cut:
            start = "The model sees" if self.used_summary else "From the next reply on, the model gets"
            return f"{start} a summary of what is above{', and what is pinned' if has_pins else ''}"
        if self.summarised and self.used_summary:
            exception = f", except a summary of its start{' and what is pinned' if has_pins else ''}"
        return f"The model no longer sees what is above{exception}"
