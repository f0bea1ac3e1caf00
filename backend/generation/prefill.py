"""Reads a prompt into the cache in steps, and leaves marks on the way."""

from collections.abc import Callable, Collection, Iterator, Sequence

from backend.engines.protocol import Engine

Read = Callable[[Sequence[int]], object]


def prefill(
    engine: Engine, tokens: Sequence[int], read: Read, step: int, marks: Collection[int]
) -> Iterator[int]:
    """Gives `read` the tokens that follow those in the cache, at most `step` at a time.

    Before each step it yields the cache's length, and the caller may give up. A step also ends at each
    of the lengths in `marks`, which is then marked.
    """
    position = len(engine.tokens)
    if position in marks:
        engine.mark()

    while position < len(tokens):
        marks_ahead = [length for length in marks if length > position]
        end = min(position + step, len(tokens), *marks_ahead)
        yield position
        read(tokens[position:end])
        position = end
        if position in marks:
            engine.mark()
