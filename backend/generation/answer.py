"""The text half of a reply: reasoning split, then the stop rule."""

from backend.chat.events import Reasoning, Text
from backend.generation.reasoning import ReasoningSplitter
from backend.stops.folding import fold
from backend.stops.keyword import StopHit, StopKeyword
from backend.stops.matcher import StopMatcher


class AnswerStream:
    """Takes decoded text and gives the events to show. Without a splitter, all of it is answer."""

    def __init__(self, splitter: ReasoningSplitter | None) -> None:
        self._splitter = splitter
        self._matcher = StopMatcher()
        self._keywords: tuple[StopKeyword, ...] = ()
        self._token_hit: StopHit | None = None

    @property
    def hit(self) -> StopHit | None:
        return self._matcher.hit or self._token_hit

    def set_stops(self, keywords: tuple[StopKeyword, ...]) -> None:
        self._keywords = keywords
        self._matcher.set_stops(keywords)

    def feed(self, piece: str) -> list[Reasoning | Text]:
        reasoning, answer = self._splitter.feed(piece) if self._splitter else ("", piece)
        return _events(reasoning, self._matcher.feed(answer))

    def feed_special(self, spelling: str) -> list[Reasoning | Text]:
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

    def finish(self) -> list[Reasoning | Text]:
        reasoning, answer = self._splitter.finish() if self._splitter else ("", "")
        return _events(reasoning, self._matcher.feed(answer) + self._matcher.finish())


def _events(reasoning: str, answer: str) -> list[Reasoning | Text]:
    events: list[Reasoning | Text] = [Reasoning(reasoning), Text(answer)]
    return [event for event in events if event.text]
