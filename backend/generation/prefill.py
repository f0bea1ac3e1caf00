"""Reads a prompt into the cache in steps, and leaves marks on the way."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from backend.engines.picture_tokens import step_end, tile_among
from backend.engines.protocol import Engine, MidStepMarker
from backend.errors import CancelledError

Read = Callable[[Sequence[int]], object]


@dataclass
class WantedMarks:
    lasting: set[int] = field(default_factory=set)
    passing: set[int] = field(default_factory=set)

    def between(self, first: int, last: int) -> list[int]:
        return sorted(length for length in self.lasting | self.passing if first <= length <= last)

    def is_passing(self, length: int) -> bool:
        return length not in self.lasting


def prefill(
    engine: Engine,
    tokens: Sequence[int],
    read: Read,
    step: int,
    marks: WantedMarks,
    cancelled: threading.Event | None = None,
) -> Iterator[int]:
    """Gives `read` the tokens that follow those in the cache, at most `step` at a time.

    Before each step it yields the cache's length, and the caller may give up. Each step reads all the
    weights, so one ends early only for a mark that the engine has no other way to make, or for a picture.
    `cancelled` also stops a vision tower midway, and the caller then has to give up.
    """
    _mark_within_reach(engine, marks, first=0)
    while (position := len(engine.tokens)) < len(tokens):
        yield position
        end = step_end(tokens, position, step)
        if not _has_embeddings(tokens[position:end], cancelled):
            continue

        marks_inside = marks.between(position + 1, end - 1)
        if isinstance(engine, MidStepMarker):
            for length in marks_inside:
                engine.mark_in_next_step(length, marks.is_passing(length))
        elif marks_inside:
            end = step_end(tokens, position, min(end, marks_inside[0] + engine.slack) - position)

        read(tokens[position:end])
        _mark_within_reach(engine, marks, first=position + 1)


def _has_embeddings(step: Sequence[int], cancelled: threading.Event | None) -> bool:
    """Encodes the step's picture, if it has one. The engine would do that too, but could not be stopped."""
    try:
        if tile := tile_among(step):
            tile.embeddings(cancelled)
    except CancelledError:
        return False
    return True


def _mark_within_reach(engine: Engine, marks: WantedMarks, first: int) -> None:
    """That is the present length, the engine's slack, and any passing marks, which can be made to last."""
    for length in marks.between(first, len(engine.tokens)):
        if engine.nearest_mark(length).length == length:
            engine.mark(length, marks.is_passing(length))
