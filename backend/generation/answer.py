"""The text half of a reply: the output grammar, and then the stop matcher."""

from copy import copy

from backend.chat.events import CallBegun, Called, Finished, Reasoning, Scored, Text
from backend.generation.reasoning import ReasoningSplitter, Split
from backend.generation.scores import ScoreQueue
from backend.generation.writer import Piece
from backend.stops.folding import fold
from backend.stops.keyword import MAX_KEYWORD_LENGTH, StopHit, StopKeyword
from backend.stops.matcher import StopMatcher

Shown = list[Reasoning | Text | CallBegun | Called | Scored]


class AnswerStream:
    """Takes decoded text and gives the events to show. Without a splitter, all of it is answer."""

    def __init__(self, splitter: ReasoningSplitter | None, keywords: tuple[StopKeyword, ...]) -> None:
        self.latest = Split()  # what the last piece, or the finish, added to each part, before any stop
        self._splitter = splitter
        self._keywords = keywords
        self._matcher = StopMatcher(keywords)
        self._special_token_hit: StopHit | None = None
        # When a reply is continued, the end of its text may be the start of a keyword. The matcher holds
        # those characters back, but the user has seen them, so they must not be shown a second time.
        self._held_but_shown = 0
        self.held_characters = 0  # of the answer, which the matcher has been fed and has not released
        self.has_begun_calls = False
        self._matched_characters = 0
        self._unmatched = ""  # what the parser still held when a keyword hit
        self._scores = ScoreQueue()

    @property
    def keywords(self) -> tuple[StopKeyword, ...]:
        return self._keywords

    @property
    def splitter(self) -> ReasoningSplitter | None:
        return self._splitter

    @property
    def scanned(self) -> int:
        """The length of the answer up to which it is known whether a keyword ends there."""
        return self._matcher.scanned

    @property
    def hit(self) -> StopHit | None:
        return self._matcher.hit or self._special_token_hit

    @property
    def after_hit(self) -> str:
        return self._matcher.after_hit + self._unmatched

    @property
    def taken_back(self) -> int:
        """How many characters that were shown before the reply was continued belong to the hit or a call."""
        if self._splitter and self.has_begun_calls:
            return self._splitter.shown_of_calls
        return self._held_but_shown if self.hit else 0

    @property
    def in_thought(self) -> bool:
        return self._splitter is not None and self._splitter.in_thought

    @property
    def in_answer(self) -> bool:
        return self._splitter is None or self._splitter.in_answer

    @property
    def is_in_marker(self) -> bool:
        return self._splitter is not None and self._splitter.is_in_marker

    @property
    def ended_at_special_token(self) -> bool:
        return self._special_token_hit is not None

    @property
    def has_ended(self) -> bool:
        """Whether the grammar has found the end of the turn."""
        return self._splitter is not None and self._splitter.has_ended

    def copy(self) -> "AnswerStream":
        twin = copy(self)
        twin._splitter = self._splitter.copy() if self._splitter else None
        twin._matcher = self._matcher.copy()
        twin._scores = self._scores.copy()
        return twin

    def set_stops(self, keywords: tuple[StopKeyword, ...]) -> None:
        if keywords is not self._keywords:
            self._keywords = keywords
            self._matcher.set_stops(keywords)

    def resume(self, shown: str, ending: Finished | None) -> Shown:
        """Starts after the text of a reply that is being continued, and restores what a hit cut off."""
        if ending and ending.hit:
            # The keyword that hit is passed. The text after it is new to the matcher, and can hit in turn.
            dropped = ending.hit.dropped
            self._matcher.start_after(shown + dropped)
            return self._events("", dropped + self._match(ending.after_hit)) + self._note_calls()

        held = ""
        try:
            held = self._possible_keyword_start(shown)
        finally:
            # A pattern that is too slow raises, and would leave shown text in the matcher.
            self._matcher.start_after(shown.removesuffix(held))
        released = self._match(held)
        self._held_but_shown = len(held) - len(released)
        return self._note_calls()

    def begin_with(self, start: str) -> Shown:
        """Makes this the answer's first text. The user gave it, so no keyword can hit in it."""
        if self._splitter:
            self._splitter.begin_answer(start)
        self._matcher.start_after(start)
        return self._events("", start)

    def begin_calls(self) -> Shown:
        """Caesura has written their opening for the model."""
        if self._splitter:
            self._splitter.begin_calls()
        return self._note_calls()

    def start_over(self) -> None:
        """Forgets all text. A server's reply comes again from its very start, where reasoning can open."""
        self._splitter = ReasoningSplitter(trims_end=True)
        self._matcher.start_after("")
        self._held_but_shown = 0
        self.held_characters = 0

    def feed(self, piece: Piece) -> Shown:
        self.latest = Split()
        if piece.kind == "special":
            return self._feed_special_token(piece.text)
        if piece.kind == "reasoning":
            return self._events(piece.text, "")
        self.latest = self._splitter.feed(piece.text) if self._splitter else Split(answer=piece.text)
        self._scores.add(piece.text, piece.score)
        self._place_scores()
        return self._events(self.latest.reasoning, self._match(self.latest.answer)) + self._note_calls()

    def finish(self) -> Shown:
        """Gives what was held back, unless that completes a keyword."""
        self.latest = self._splitter.finish() if self._splitter else Split()
        if self.has_begun_calls:
            return []
        if self._matcher.hit:
            self._unmatched += self.latest.answer
        self._place_scores()
        return self._events(self.latest.reasoning, self._match(self.latest.answer, is_last=True))

    def break_for_call(self) -> Shown:
        """A server has begun a call. That ends the text, unless a keyword ends the reply before it."""
        events = self.finish()
        if self.hit:
            return events
        self._matcher.start_after("")
        return [*events, CallBegun()]

    def _note_calls(self) -> Shown:
        """They end the text, so no keyword can cut them. One can still end the reply just before them."""
        if self.has_begun_calls or self.hit or not (self._splitter and self._splitter.in_calls):
            return []
        events = self._events("", self._match("", is_last=True))
        self.has_begun_calls = not self.hit
        return [*events, CallBegun()] if self.has_begun_calls else events

    def _place_scores(self) -> None:
        still_held = self._splitter.held_characters if self._splitter else 0
        self._scores.note_parsed(self.latest.answer, self._matched_characters, still_held)

    def _match(self, answer: str, is_last: bool = False) -> str:
        if self.has_begun_calls:
            return ""
        released = self._matcher.feed(answer)
        if is_last:
            released += self._matcher.finish()
        self._matched_characters += len(answer)
        self.held_characters += len(answer) - len(released)
        return released

    def _feed_special_token(self, spelling: str) -> Shown:
        """A special token shows no text, but in the answer a keyword that spells it stops there."""
        if not self.in_answer:
            return []
        matching = [keyword for keyword in self._keywords if _spells(keyword, spelling)]
        if not matching:
            return []

        events = self.finish()
        if self.hit:  # the text before the token ended in a keyword
            return events

        winner = min(matching, key=lambda keyword: (keyword.keep, keyword))
        self._special_token_hit = StopHit(winner, spelling)
        return events + self._events("", spelling if winner.keep else "")

    def _possible_keyword_start(self, shown: str) -> str:
        """The end of `shown` that the matcher would hold back. It has to be started anew afterwards."""
        rest = shown[-MAX_KEYWORD_LENGTH:]
        while rest:
            self._matcher.start_after("")
            released = self._matcher.feed(rest)
            self._matcher.finish()
            if not self._matcher.hit:
                return rest[len(released) :]
            rest = self._matcher.after_hit  # a whole keyword in shown text does not count
        return ""

    def _events(self, reasoning: str, answer: str) -> Shown:
        new_text = answer[self._held_but_shown :]
        self._held_but_shown = max(0, self._held_but_shown - len(answer))

        events: Shown = []
        if reasoning:
            events.append(Reasoning(reasoning))
        events += self._scores.due(self._matched_characters - self.held_characters)
        if new_text:
            events.append(Text(new_text))
        return events


def _spells(keyword: StopKeyword, spelling: str) -> bool:
    if keyword.regex or not keyword.enabled:
        return False
    return fold(keyword.text, keyword.match_case) == fold(spelling, keyword.match_case)
