"""Marks the places in a reply that is being written to which the cache may have to go back.

The next prompt lacks a keyword that ended the reply, and many templates trim white space from its end.
Without a mark just before those, a recurrent model would read the whole reply again.
"""

from backend.engines.protocol import Engine, needs_passing_marks


class ReplyMarks:
    """It is told about the latest token before the engine reads that, so a mark can still go before it."""

    def __init__(self) -> None:
        self._latest_text = ""
        self._may_end_here = False
        self._is_asked_for = False

    def ask(self) -> None:
        """For a mark that lasts, wherever the reply ends."""
        self._is_asked_for = True

    def note_text(self, text: str) -> None:
        goes_on_with_space = text.isspace() and self._latest_text[-1:].isspace()
        self._may_end_here = text[-1:].isspace() and not goes_on_with_space
        self._latest_text = text

    def note_held(self, characters: int) -> None:
        """So much of the answer is held back as a possible keyword. It matters where that starts."""
        if 0 < characters <= len(self._latest_text):
            self._may_end_here = True

    def place(self, engine: Engine, length: int) -> None:
        """`length` is that of the cache before the latest token."""
        if self._is_asked_for or (self._may_end_here and needs_passing_marks(engine)):
            # If the cache is ahead with guesses, the mark before those is the closest that can be had.
            engine.mark(engine.nearest_mark(length).length, passing=not self._is_asked_for)
        self._is_asked_for = False
