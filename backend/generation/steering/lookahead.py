"""Holds back the latest tokens of a reply, so that they can be taken back unseen."""

from typing import NamedTuple

from backend.generation.answer import Shown
from backend.generation.grammar import Part
from backend.generation.steering.reading import Found, Reading
from backend.generation.writer import Piece


class _Held(NamedTuple):
    """A token's piece, and how the text stood after it."""

    piece: Piece
    is_unfinished: bool  # some of its text comes only with a later piece
    lengths: dict[Part, int]
    open_starts: dict[Part, int]
    phrase_at_end: Found | None


class Lookahead:
    """It reads the reply twice: `shown` has had the released pieces, and `ahead` the held ones too.

    To take pieces back, it makes `ahead` anew from `shown`. An *index* counts the held pieces.
    """

    def __init__(self, shown: Reading, has_phrases: bool) -> None:
        self.ahead = shown.copy()
        self._shown = shown
        self._has_phrases = has_phrases
        self._held: list[_Held] = []

    def __len__(self) -> int:
        return len(self._held)

    @property
    def phrase_at_end(self) -> Found | None:
        return self._held[-1].phrase_at_end if self._held else None

    @property
    def has_old_keywords(self) -> bool:
        return self.ahead.stream.keywords is not self._shown.stream.keywords

    def add(self, piece: Piece) -> None:
        ahead = self.ahead
        if ahead.stream.hit:  # by a list that has changed since the piece before was written
            return
        ahead.feed(piece)
        held = _Held(
            piece,
            is_unfinished=piece.ends_in_character or ahead.stream.is_in_marker,
            lengths={part: len(watch.text) for part, watch in ahead.watches.items()},
            open_starts={part: watch.open_start for part, watch in ahead.watches.items()},
            phrase_at_end=ahead.phrase_at_end() if self._has_phrases else None,
        )
        self._held.append(held)

    def keep(self, count: int) -> None:
        """Drops the other held pieces, and reads these again."""
        pieces = [held.piece for held in self._held[:count]]
        self._held = []
        self.ahead = self._shown.copy()
        for piece in pieces:
            self.add(piece)

    def release(self, count: int) -> Shown:
        events: Shown = []
        for held in self._held[:count]:
            events += self._shown.feed(held.piece)
        del self._held[:count]
        return events

    def finish(self, count: int) -> Shown:
        """Of so many pieces, it releases those that the reply can end with, and drops all others.

        It searches for no phrase, as the reply may be ending because a pattern has failed.
        """
        events: Shown = []
        del self._held[self.clean_end(count) :]
        for held in self._held:
            events += self._shown.stream.feed(held.piece)
        return events

    def pass_over(self, text: str) -> Shown:
        """Shows text that is written for the model. No piece may be held."""
        events = self._shown.pass_over(text)
        self.keep(0)
        return events

    def begin_answer(self, start: str) -> Shown:
        """Shows the start that the user gave. No piece may be held."""
        events = self._shown.begin_answer(start)
        self.keep(0)
        return events

    def begin_calls(self, text: str) -> Shown:
        """Caesura has written their opening, and this text after it. No piece may be held."""
        events = self._shown.stream.begin_calls() + self._shown.stream.feed(Piece(text))
        self.keep(0)
        return events

    def showable(self, spare: int) -> int:
        """How many pieces can go, if `spare` are to stay before the first in which a phrase may start.

        More may have to stay. Say "green eyes" is listed, and the first spare piece is "hat" in "her green
        hat". A rewind could put "eyes" in its place, so "green" is not shown yet either.
        """
        furthest_back = max(0, self._first_open(len(self)) - spare)
        return self.clean_end(self._first_open(furthest_back))

    def clean_end(self, count: int) -> int:
        """The most pieces, up to `count`, after which the reply could end without a phrase."""
        while count and (found := self._held[count - 1].phrase_at_end):
            count = min(count - 1, self.index_of(found.part, found.start))
        return count

    def index_of(self, part: Part, position: int) -> int:
        """The piece in which this character starts. For shown text, the first piece that adds to it.

        A character of several tokens is in the text of the last, but starts in the first.
        """
        position = max(position, self.length_before(0, part))
        index = sum(held.lengths[part] <= position for held in self._held)
        while index and self._held[index - 1].is_unfinished and self.length_before(index, part) == position:
            index -= 1
        return index

    def length_before(self, index: int, part: Part) -> int:
        return self._held[index - 1].lengths[part] if index else len(self._shown.watches[part].text)

    def text_from(self, index: int) -> str:
        """As the model wrote it, with markers and white space."""
        return "".join(held.piece.text for held in self._held[index:] if held.piece.kind == "text")

    def _first_open(self, count: int) -> int:
        """The first piece in which a phrase could still start, as it stood after so many."""
        if count == 0:
            return 0
        open_starts = self._held[count - 1].open_starts
        return min(count, *(self.index_of(part, position) for part, position in open_starts.items()))
