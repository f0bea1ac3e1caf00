"""A reply's text as the grammar, the stop rule and the avoided phrases see it."""

from typing import NamedTuple

from backend.generation.answer import AnswerStream, Shown
from backend.generation.grammar import Part
from backend.generation.steering.phrases import PhraseWatch
from backend.generation.writer import Piece
from backend.stops.keyword import StopKeyword


class Found(NamedTuple):
    """An avoided phrase in the text."""

    part: Part
    start: int
    phrase: StopKeyword
    matched: str


class Reading:
    """`watches` has one for the answer, and one for the reasoning if phrases are avoided there."""

    def __init__(
        self, stream: AnswerStream, watches: dict[Part, PhraseWatch], phrases_win_ties: bool
    ) -> None:
        self.stream = stream
        self.watches = watches
        self._phrases_win_ties = phrases_win_ties

    @property
    def part(self) -> Part:
        return "reasoning" if self.stream.in_thought else "answer"

    def copy(self) -> "Reading":
        watches = {part: watch.copy() for part, watch in self.watches.items()}
        return Reading(self.stream.copy(), watches, self._phrases_win_ties)

    def feed(self, piece: Piece) -> Shown:
        events = self.stream.feed(piece)
        for part, watch in self.watches.items():
            watch.feed(self._latest_text(part), final=part != self.part)
        return events

    def pass_over(self, text: str) -> Shown:
        """Reads text that Caesura writes for the model."""
        events = self.stream.feed(Piece(text))
        for part, watch in self.watches.items():
            watch.pass_over(self._latest_text(part))
        return events

    def begin_answer(self, start: str) -> Shown:
        self.watches["answer"].pass_over(start)
        return self.stream.begin_with(start)

    def phrase(self) -> Found | None:
        """One that has to be taken back, whatever comes next.

        So it waits while a phrase that starts earlier, or a stop keyword that ends no later, may yet match.
        """
        for part, watch in self.watches.items():
            if watch.match is None or watch.open_start < watch.match.start:
                continue
            if part == "reasoning" or self.stream.scanned >= watch.first_end:
                return _found_by(watch, part)
        return None

    def phrase_at_end(self) -> Found | None:
        """The one that would be in the reply if it ended here."""
        ended = self.copy()
        ended.stream.finish()
        for part, watch in ended.watches.items():
            watch.feed(ended._latest_text(part), final=True)

        reasoning = ended.watches.get("reasoning")
        if reasoning and reasoning.match:
            return _found_by(reasoning, "reasoning")
        return ended._phrase_in_ended_answer()

    def _phrase_in_ended_answer(self) -> Found | None:
        """Of a phrase and a stop keyword, the one that ends first wins, and the keyword on a tie."""
        watch = self.watches["answer"]
        hit = self.stream.hit
        if hit is None or self.stream.ended_at_special_token:
            return _found_by(watch, "answer")

        keyword_end = self.stream.scanned
        wins_tie = self._phrases_win_ties and watch.first_end == keyword_end
        if watch.match and (watch.first_end < keyword_end or wins_tie):
            return _found_by(watch, "answer")

        kept = watch.cut_at(keyword_end - len(hit.dropped))
        return _found_by(kept, "answer") if kept.first_end < keyword_end else None

    def _latest_text(self, part: Part) -> str:
        latest = self.stream.latest
        return latest.reasoning if part == "reasoning" else latest.answer


def _found_by(watch: PhraseWatch, part: Part) -> Found | None:
    match = watch.match
    if match is None:
        return None
    return Found(part, match.start, match.keyword, watch.text[match.start : match.end])
