"""The text half of a reply: reasoning split, then the stop rule."""

from collections.abc import Iterator

from backend.chat.events import Finished, Reasoning, Text
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.writer import Piece
from backend.stops.folding import fold
from backend.stops.keyword import StopHit, StopKeyword
from backend.stops.matcher import StopMatcher


class AnswerStream:
    """Takes decoded text and gives the events to show. Without a splitter, all of it is answer."""

    def __init__(self, splitter: ReasoningSplitter | None, keywords: tuple[StopKeyword, ...]) -> None:
        self._splitter, self._keywords = splitter, keywords
        self._matcher = StopMatcher(keywords)
        self._token_hit: StopHit | None = None

    @property
    def hit(self) -> StopHit | None:
        return self._matcher.hit or self._token_hit

    @property
    def after_hit(self) -> str:
        return self._matcher.after_hit

    def set_stops(self, keywords: tuple[StopKeyword, ...]) -> None:
        if keywords is not self._keywords:
            self._keywords = keywords
            self._matcher.set_stops(keywords)

    def resume(self, shown: str, ending: Finished | None) -> Iterator[Reasoning | Text]:
        """Restores what a hit dropped. What followed the hit can hit again."""
        dropped = ending.hit.dropped if ending and ending.hit else ""
        self._matcher.start_after(shown + dropped)
        yield from _events("", dropped)
        yield from _events("", self._matcher.feed(ending.after_hit if ending else ""))

    def feed(self, piece: Piece) -> list[Reasoning | Text]:
        if piece.kind == "special":
            return self._feed_special(piece.text)
        if piece.kind == "reasoning":
            return _events(piece.text, "")
        reasoning, answer = self._splitter.feed(piece.text) if self._splitter else ("", piece.text)
        return _events(reasoning, self._matcher.feed(answer))

    def finish(self) -> list[Reasoning | Text]:
        reasoning, answer = self._splitter.finish() if self._splitter else ("", "")
        return _events(reasoning, self._matcher.feed(answer) + self._matcher.finish())

    def _feed_special(self, spelling: str) -> list[Reasoning | Text]:
        """A special token shows no text, but a keyword that spells it stops there."""
        named = [
            keyword
            for keyword in self._keywords
            if keyword.enabled
            and not keyword.regex
            and fold(keyword.text, keyword.match_case) == fold(spelling, keyword.match_case)
        ]
        if not named:
            return []
        events = self.finish()
        if self.hit:
            return events
        self._token_hit = StopHit(min(named, key=lambda keyword: (keyword.keep, keyword)), spelling)
        return events + _events("", spelling if self._token_hit.keyword.keep else "")


def _events(reasoning: str, answer: str) -> list[Reasoning | Text]:
    events: list[Reasoning | Text] = [Reasoning(reasoning), Text(answer)]
    return [event for event in events if event.text]
