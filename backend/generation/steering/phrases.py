"""Looks for avoided phrases in one part of a reply: its answer, or its reasoning."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace

from backend.generation.request import Request
from backend.stops.keyword import MAX_KEYWORD_LENGTH, StopKeyword
from backend.stops.scanner import Match, TextScanner


class PhraseWatch:
    """Unlike the stop rule, it reads on after a match, as a phrase that starts earlier may yet end."""

    def __init__(self, phrases: Iterable[StopKeyword]) -> None:
        self.text = ""
        self.match: Match | None = None  # the one that starts first
        self.first_end = 0  # of any match, if there is one
        self._scanner = TextScanner(phrases)
        self._given = 0  # the length up to which the text is not the model's to change

    @property
    def open_start(self) -> int:
        """No phrase starts before this position, whatever comes next."""
        of_later_matches = self._scanner.open_start
        return min(of_later_matches, self.match.start) if self.match else of_later_matches

    def copy(self) -> "PhraseWatch":
        twin = copy(self)
        twin._scanner = self._scanner.copy()
        return twin

    def feed(self, text: str, final: bool = False) -> None:
        self.text += text
        scanner = self._scanner
        scanner.add(text)
        for match in scanner.matches(final):
            if match.end > self._given:
                self._note(match)
        scanner.release_until(scanner.open_start)

    def pass_over(self, given: str) -> None:
        """A phrase inside this text does not count. One that the model goes on to complete does."""
        self._given = len(self.text) + len(given)
        self._scan_end_of(self.text + given)

    def cut_at(self, length: int) -> "PhraseWatch":
        """A watch that has seen just so much of the text, and its end. A cut can make a word whole."""
        twin = self.copy()
        twin.match = None
        twin._scan_end_of(self.text[:length])
        twin.feed("", final=True)
        return twin

    def _scan_end_of(self, text: str) -> None:
        self.text = text[:-MAX_KEYWORD_LENGTH]
        self._scanner.start_after(self.text)
        self.feed(text[-MAX_KEYWORD_LENGTH:])

    def _note(self, match: Match) -> None:
        if self.match is None:
            self.first_end = match.end
        if self.match is None or match.start < self.match.start:
            self.match = match


def without_avoided_remainder(request: Request) -> Request:
    """Continue restores what followed a stop keyword in its token, unless that has an avoided phrase."""
    reply = request.continuation
    if not (reply and reply.ending and reply.ending.after_hit and request.settings.avoid):
        return request

    remainder = reply.ending.after_hit
    watch = PhraseWatch(request.settings.avoided_phrases)
    watch.pass_over(reply.full_text.removesuffix(remainder))
    watch.feed(remainder, final=True)
    if watch.match is None:
        return request
    return replace(request, continuation=replace(reply, ending=replace(reply.ending, after_hit="")))
