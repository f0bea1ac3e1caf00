"""The stop rule, applied to text that arrives in pieces."""

from collections.abc import Iterable
from copy import copy

from backend.stops.budget import TimeBudget
from backend.stops.keyword import StopHit, StopKeyword, as_keywords
from backend.stops.scanner import TextScanner


class StopMatcher:
    """Passes text through until a keyword hits. How the text is cut into pieces cannot change the result."""

    def __init__(self, stops: Iterable[str | StopKeyword] = (), *, budget: TimeBudget | None = None) -> None:
        self.hit: StopHit | None = None
        self.after_hit = ""  # what had arrived beyond the match
        self._scanner = TextScanner(as_keywords(stops), budget)

    @property
    def scanned(self) -> int:
        """Up to this length of the text, it is known whether a keyword ends there."""
        return self._scanner.scanned

    def set_stops(self, stops: Iterable[str | StopKeyword]) -> None:
        """Replaces the list. It applies to all text not yet shown."""
        self._scanner.set_keywords(as_keywords(stops))

    def start_after(self, shown: str) -> None:
        """Starts a new text after `shown`, which cannot hit, but which word tests and look-behinds see."""
        self.hit = None
        self.after_hit = ""
        self._scanner.start_after(shown)

    def feed(self, piece: str) -> str:
        """Takes more text and gives what is now safe to show."""
        if self.hit:
            return ""
        self._scanner.add(piece)
        return self._scan(final=False)

    def finish(self) -> str:
        """Ends the text and gives what was held back, unless that completes a keyword."""
        return "" if self.hit else self._scan(final=True)

    def copy(self) -> "StopMatcher":
        twin = copy(self)
        twin._scanner = self._scanner.copy()
        return twin

    def _scan(self, final: bool) -> str:
        scanner = self._scanner
        match = next(scanner.matches(final), None)
        if match is None:
            return scanner.release_until(scanner.open_start)

        self.hit = StopHit(match.keyword, scanner.between(match.start, match.end))
        self.after_hit = scanner.between(match.end, scanner.length)
        return scanner.release_until(match.end if match.keyword.keep else match.start)
