"""The text half of a reply: reasoning split, then the stop rule."""

from collections.abc import Iterator

from backend.chat.events import Finished, Reasoning, Text
from backend.generation.reasoning import ReasoningSplitter
from backend.generation.writer import Piece
from backend.stops.folding import fold
from backend.stops.keyword import MAX_KEYWORD_LENGTH, StopHit, StopKeyword
from backend.stops.matcher import StopMatcher


class AnswerStream:
    """Takes decoded text and gives the events to show. Without a splitter, all of it is answer."""

    def __init__(self, splitter: ReasoningSplitter | None, keywords: tuple[StopKeyword, ...]) -> None:
        self._splitter = splitter
        self._keywords = keywords
        self._matcher = StopMatcher(keywords)
        self._token_hit: StopHit | None = None
        self.shown_early = 0  # characters held back that were shown before the reply was continued

    @property
    def hit(self) -> StopHit | None:
        return self._matcher.hit or self._token_hit

    @property
    def after_hit(self) -> str:
        return self._matcher.after_hit

    @property
    def in_thought(self) -> bool:
        return bool(self._splitter and self._splitter.in_thought)

    def set_stops(self, keywords: tuple[StopKeyword, ...]) -> None:
        if keywords is not self._keywords:
            self._keywords = keywords
            self._matcher.set_stops(keywords)

    def resume(self, shown: str, ending: Finished | None) -> Iterator[Reasoning | Text]:
        """Restores what a hit dropped. What followed it can hit, and so can a keyword that was cut in two."""
        if ending and ending.hit:
            self._matcher.start_after(shown + ending.hit.dropped)
            yield from self._events("", ending.hit.dropped + self._matcher.feed(ending.after_hit))
        else:
            held = ""
            try:
                held = self._open_ending(shown)
            finally:  # even after a pattern that is too slow, the matcher must not hold shown text
                self._matcher.start_after(shown.removesuffix(held))
            self.shown_early = len(held) - len(self._matcher.feed(held))

    def start_over(self) -> None:
        """Forgets all text. The reply comes again from its very start, where reasoning can open."""
        self._splitter = ReasoningSplitter(trims_end=True)
        self._matcher.start_after("")
        self.shown_early = 0

    def feed(self, piece: Piece) -> list[Reasoning | Text]:
        if piece.kind == "special":
            return self._feed_special(piece.text)
        if piece.kind == "reasoning":
            return self._events(piece.text, "")
        reasoning, answer = self._splitter.feed(piece.text) if self._splitter else ("", piece.text)
        return self._events(reasoning, self._matcher.feed(answer))

    def finish(self) -> list[Reasoning | Text]:
        reasoning, answer = self._splitter.finish() if self._splitter else ("", "")
        return self._events(reasoning, self._matcher.feed(answer) + self._matcher.finish())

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
        return events + self._events("", spelling if self._token_hit.keyword.keep else "")

    def _open_ending(self, shown: str) -> str:
        """The end of `shown` that a matcher would still be holding back. It uses up the matcher's text."""
        rest = shown[-MAX_KEYWORD_LENGTH:]
        while rest:
            self._matcher.start_after("")
            released = self._matcher.feed(rest)
            self._matcher.finish()
            if not self._matcher.hit:
                return rest[len(released) :]
            rest = self._matcher.after_hit
        return ""

    def _events(self, reasoning: str, answer: str) -> list[Reasoning | Text]:
        new = answer[self.shown_early :]
        self.shown_early = max(0, self.shown_early - len(answer))
        events: list[Reasoning | Text] = [Reasoning(reasoning), Text(new)]
        return [event for event in events if event.text]
