"""Finds keywords that are regular expressions, within limits on length and time."""

import math
from contextlib import suppress
from functools import lru_cache

import regex

from backend.errors import CaesuraError, InvalidSettingError, brief

MAX_MATCH_LENGTH = 256
MAX_LOOKAHEAD = 32
SEARCH_SECONDS = 0.25
_REPEAT_COUNT = regex.compile(r"(?<!\\[pPNx]?)\{(\d{1,9})\d*(?:,\d*)?\}")
_ONLY_ASSERTIONS = regex.compile(r"(?:[\^$|]|\\[bBAZ]|(?=\(\?<?[=!])(\((?:\\.|[^()\\]|(?1))*+\)))+")


@lru_cache(maxsize=1024)
def _compile(pattern: str, match_case: bool, after: str = "") -> regex.Pattern[str]:
    flags = regex.MULTILINE | (0 if match_case else regex.IGNORECASE | regex.FULLCASE)
    return regex.compile(f"(?:{pattern}){after}", flags)


def check_pattern(pattern: str) -> None:
    counts = [int(count) for count in _REPEAT_COUNT.findall(pattern)]
    if max(counts, default=0) > MAX_MATCH_LENGTH or math.prod(counts) > 100_000:  # compiling unrolls them
        raise InvalidSettingError(f"A match can have {MAX_MATCH_LENGTH} characters at most; repeat less.")
    try:
        regex.compile(pattern)
        matches_nothing = _compile(pattern, True).match("", timeout=SEARCH_SECONDS)
    except (regex.error, RecursionError, TimeoutError, ValueError, OverflowError, KeyError) as error:
        raise InvalidSettingError(f"The pattern is not valid ({brief(error)}); correct it.") from error
    with suppress(TimeoutError):
        matches_nothing = matches_nothing or _ONLY_ASSERTIONS.fullmatch(pattern, timeout=SEARCH_SECONDS)
    if matches_nothing:
        raise InvalidSettingError("The pattern matches empty text; make it require at least one character.")


class PatternScanner:
    """Answers questions about one pattern. Nothing before `floor` may be part of a match."""

    def __init__(self, pattern: str, match_case: bool) -> None:
        self._pattern = pattern
        self._match_case = match_case
        self._lookahead = MAX_LOOKAHEAD if "(?=" in pattern or "(?!" in pattern else 1

    def starts_of_matches(self, text: str, floor: int, end: int) -> list[int]:
        """The start of every match that ends exactly at `end`."""
        seen = text[: end + self._lookahead]
        ends_there = rf"(?=[\s\S]{{{len(seen) - end}}}\Z)"
        starts: list[int] = []
        position = max(floor, end - MAX_MATCH_LENGTH)
        while (start := self._search(ends_there, seen, position)) is not None and start < end:
            starts.append(start)
            position = start + 1
        return starts

    def must_wait(self, text: str, floor: int, end: int) -> bool:
        """Whether text that has not come yet could decide a match that ends at `end`."""
        if len(text) - end >= self._lookahead:
            return False
        return self.earliest_open_start(text, max(floor, end - MAX_MATCH_LENGTH)) < end

    def earliest_open_start(self, text: str, floor: int) -> int:
        """The first position from which matching runs into the end of the text."""
        # No character fits the suffix, so only a partial match can succeed. The extra letter
        # stands for the unknown next one, which a word boundary at the very end depends on.
        starts = [self._search(r"[^\s\S]", text, floor, partial=True)]
        if r"\b" in self._pattern.lower():
            starts.append(self._search(r"[\s\S]?[^\s\S]", text + "a", floor, partial=True))
        return min([len(text), *(start for start in starts if start is not None)])

    def _search(self, suffix: str, text: str, position: int, partial: bool = False) -> int | None:
        compiled = _compile(self._pattern, self._match_case, after=suffix)
        try:
            found = compiled.search(text, position, partial=partial, timeout=SEARCH_SECONDS)
        except TimeoutError as error:
            raise CaesuraError(f"The stop pattern {self._pattern} is too slow; simplify it.") from error
        return found.start() if found else None
