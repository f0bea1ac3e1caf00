"""Marks the places in a reply that is being written to which a recurrent cache may have to go back.

Without them, it would read the whole reply again. There are two reasons to go back. The next prompt lacks a
keyword that ended the reply, and many templates trim white space from its end. And steering takes back tokens
that have not been shown yet.
"""

from backend.engines.protocol import Engine, Mark, needs_passing_marks

_TOKENS_BETWEEN_WAYS_BACK = 16  # each copies the state; a rewind reads again what follows the last one


class EndMarks:
    """It is told about the latest token before the engine reads that, so a mark can still go before it."""

    def __init__(self) -> None:
        self._latest_text = ""
        self._may_end_here = False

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
        if self._may_end_here and needs_passing_marks(engine):
            # If the cache is ahead with guesses, the mark before those is the closest that can be had.
            engine.mark(engine.nearest_mark(length).length, passing=True)


class WaysBack:
    """Keeps a mark a little before the first token that can be taken back, and one that will replace it.

    Passing marks would not do, as guesses and `EndMarks` push those out within a step or two.
    """

    def __init__(self, engine: Engine, reply_start: int) -> None:
        self._engine = engine
        self._reply_start = reply_start  # the prompt's own marks serve up to here
        self._lengths: list[int] = []

    def place(self, settled: int, length: int) -> None:
        """The cache has `length` tokens of the text, and no rewind will leave fewer than `settled`."""
        engine = self._engine
        if not needs_passing_marks(engine):
            return
        lengths = self._lengths
        if len(lengths) == 2 and lengths[1] <= settled:
            engine.unmark(Mark(lengths.pop(0)))

        latest = lengths[-1] if lengths else self._reply_start
        nearest = engine.nearest_mark(length).length
        if latest <= settled <= length and nearest >= latest + _TOKENS_BETWEEN_WAYS_BACK:
            lengths.append(engine.mark(nearest).length)

    def note_rewind(self) -> None:
        """The engine has dropped the marks beyond what its cache holds."""
        self._lengths = [length for length in self._lengths if length <= len(self._engine.tokens)]

    def give_up(self) -> None:
        while self._lengths:
            self._engine.unmark(Mark(self._lengths.pop()))
