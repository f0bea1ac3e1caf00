"""Looks for avoided phrases in one part of a reply: its answer, or its reasoning."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace

from backend.generation.request import Request
from backend.generation.steering.escapes import Unescaper
from backend.stops.keyword import MAX_KEYWORD_LENGTH, StopKeyword
from backend.stops.scanner import Match, TextScanner


class PhraseWatch:
    """Unlike the stop rule, it reads on after a match, as a phrase that starts earlier may yet end.

    Its positions count in `text`, which is as the model wrote it, also where that is JSON with escapes.
    """

    def __init__(self, phrases: Iterable[StopKeyword], is_json: bool = False) -> None:
        self.text = ""
        self.match: Match | None = None  # the one that starts first
        self.first_end = 0  # of any match, if there is one
        self._scanner = TextScanner(phrases)
        self._unescaper = Unescaper() if is_json else None
        self._given = 0  # the length up to which the text is not the model's to change

    @property
    def open_start(self) -> int:
        """No phrase starts before this position, whatever comes next."""
        of_later_matches = self._in_text(self._scanner.open_start)
        return min(of_later_matches, self.match.start) if self.match else of_later_matches

    def copy(self) -> "PhraseWatch":
        twin = copy(self)
        twin._scanner = self._scanner.copy()
        twin._unescaper = copy(self._unescaper)
        return twin

    def feed(self, text: str, final: bool = False) -> None:
        self.text += text
        self._scan(self._unescaper.feed(text) if self._unescaper else text, final)

    def pass_over(self, given: str) -> None:
        """A phrase inside this text does not count. One that the model goes on to complete does."""
        self._given = len(self.text) + len(given)
        self._start_anew_with(self.text + given)

    def cut_at(self, length: int) -> "PhraseWatch":
        """A watch that has seen just so much of the text, and its end. A cut can make a word whole."""
        twin = self.copy()
        twin.match = None
        twin._start_anew_with(self.text[:length])
        twin.feed("", final=True)
        return twin

    def _start_anew_with(self, text: str) -> None:
        """Only its end is scanned, as no phrase is longer than that."""
        self.text = text
        if self._unescaper:
            self._unescaper = Unescaper()
            text = self._unescaper.feed(text)
        self._scanner.start_after(text[:-MAX_KEYWORD_LENGTH])
        self._scan(text[-MAX_KEYWORD_LENGTH:], final=False)

    def _scan(self, text: str, final: bool) -> None:
        scanner = self._scanner
        scanner.add(text)
        for start, end, phrase in scanner.matches(final):
            self._note(Match(self._in_text(start), self._in_text(end), phrase))
        scanner.release_until(scanner.open_start)

    def _note(self, match: Match) -> None:
        if match.end <= self._given:
            return
        if self.match is None:
            self.first_end = match.end
        if self.match is None or match.start < self.match.start:
            self.match = match

    def _in_text(self, scanner_position: int) -> int:
        return self._unescaper.as_written(scanner_position) if self._unescaper else scanner_position


def without_avoided_remainder(request: Request) -> Request:
    """Continue restores a stop keyword and what followed it in its token, but never an avoided phrase."""
    reply = request.continuation
    if not (reply and reply.ending and reply.ending.hit and request.settings.avoid):
        return request
    ending = reply.ending

    watch = PhraseWatch(request.settings.avoided_phrases, is_json=request.settings.schema is not None)
    watch.pass_over(reply.text)
    watch.feed(reply.full_text.removeprefix(reply.text), final=True)
    if watch.match is None:
        return request

    keyword_end = len(reply.full_text) - len(ending.after_hit)
    if watch.first_end > keyword_end:
        reply = replace(reply, ending=replace(ending, after_hit=""))
    else:
        before_hit = replace(ending, hit=None, after_hit="", passed=ending.keywords_hit)
        reply = replace(reply, ending=before_hit, phrases_win_ties=True)
    return replace(request, continuation=reply)
