"""Finds the place in an answer at which its calls begin."""

from collections.abc import Iterable
from copy import copy
from typing import NamedTuple

import regex

from backend.generation.calls.call_format import CallFormat
from backend.generation.repetition.code import CodeTracker

_SPACE_BEFORE = r"\s{0,8}"  # it belongs to the call, so a keyword for a line break does not stop there


class Sighting(NamedTuple):
    text_end: int  # the text before this is surely answer
    calls_start: int | None = None  # after the opening; None while it is not sure that there is a call


class CallFinder:
    """An opening begins a call only outside code, and if the format's lead follows. Otherwise it is text."""

    def __init__(
        self, call_format: CallFormat, names: Iterable[str], opening_is_token: bool, only_first: bool
    ) -> None:
        """With `only_first`, no call can follow text."""
        self.state = call_format.state
        self._opening = call_format.opening
        self._opening_is_token = opening_is_token
        self._only_first = only_first or not call_format.opening
        self._is_over = bool(call_format.state)
        self._code = CodeTracker()
        self._last_characters = ""

        lead = call_format.lead.replace("OFFERED_NAME", "|".join(map(regex.escape, names)))
        self._pattern = regex.compile(f"{_SPACE_BEFORE}{regex.escape(self._opening)}(?P<lead>{lead})")

    def copy(self) -> "CallFinder":
        twin = copy(self)
        twin._code = copy(self._code)
        return twin

    def pass_over(self, text: str) -> None:
        """Is told of all text that has turned out to be answer."""
        self._is_over |= self._only_first
        self._code.advance(text)
        self._last_characters = (self._last_characters + text)[-3:]

    def look_in(self, text: str) -> Sighting:
        """`text` follows what has been passed over."""
        look = self._pattern.match if self._only_first else self._pattern.search
        position = 0
        while not self._is_over and (found := look(text, position, partial=True)):
            if found.partial:
                return Sighting(len(text) if self._is_spelled_out(found[0]) else found.start())
            opening_start = found.start("lead") - len(self._opening)
            if not self._is_in_code_after(text[:opening_start]):
                return Sighting(found.start(), found.start("lead"))
            position = found.start("lead")
        return Sighting(len(text))

    def _is_spelled_out(self, start_of_call: str) -> bool:
        """A model that spells the opening in pieces, although it has a token for it, is talking about it."""
        return self._opening_is_token and bool(start_of_call.strip()) and self._opening not in start_of_call

    def _is_in_code_after(self, text: str) -> bool:
        code = copy(self._code)
        code.advance(text)
        if (self._last_characters + text).endswith("```"):  # a call may follow a closing fence at once
            code.advance("\n")
        return code.in_code
