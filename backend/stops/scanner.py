"""Finds where keywords match in text that arrives in pieces. Stops and avoided phrases both use it."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import NamedTuple

from backend.stops.budget import TimeBudget
from backend.stops.folding import LONGEST_CHARACTER, characters, is_word_part, joins
from backend.stops.keyword import StopKeyword
from backend.stops.literals import LiteralScanner, trie_of
from backend.stops.patterns import MAX_MATCH_LENGTH, PatternScanner

_Matches = list[tuple[int, StopKeyword]]  # the position at which each match starts, and its keyword


class Match(NamedTuple):
    start: int
    end: int
    keyword: StopKeyword


class TextScanner:
    """Every decision is made at the end of a character, so it does not matter how the text is cut.

    A *position* counts code points from the start of the whole text. An *index* counts them within `_text`,
    which holds only its end.
    """

    def __init__(self, keywords: Iterable[StopKeyword], budget: TimeBudget | None = None) -> None:
        self.scanned = 0  # all matches that end up to this position have been given
        self.open_start = 0  # after a scan to the end: no further match can start before this position
        self._text = ""
        self._offset = 0  # the position at which `_text` starts
        self._released = 0  # the position up to which the caller is done with the text
        self._budget = budget or TimeBudget()
        self.set_keywords(keywords)

    @property
    def length(self) -> int:
        return self._offset + len(self._text)

    def set_keywords(self, keywords: Iterable[StopKeyword]) -> None:
        """They apply to all text that has not been released."""
        enabled = [keyword for keyword in keywords if keyword.enabled]
        literal_groups = [
            tuple(keyword for keyword in enabled if not keyword.regex and keyword.match_case == match_case)
            for match_case in (False, True)
        ]
        self._tries = [trie_of(group) for group in literal_groups if group]
        self._patterns = {
            keyword: PatternScanner(keyword.text, keyword.match_case, self._budget)
            for keyword in enabled
            if keyword.regex
        }
        self._scan_again()

    def start_after(self, text: str) -> None:
        """Starts anew after `text`, which cannot match, but which word tests and look-behinds see."""
        self._text = text[-MAX_MATCH_LENGTH:]
        self._offset = len(text) - len(self._text)
        self._released = len(text)
        self._scan_again()

    def add(self, piece: str) -> None:
        self._text += piece

    def matches(self, final: bool) -> Iterator[Match]:
        """Scans up to a character that cannot be judged yet. With `final`, no more text will come.

        Of the matches that end together it gives the longest, and of those one without `keep`. The list's
        order never decides.
        """
        pending = characters(self._text[self.scanned - self._offset :])
        patterns = self._patterns_that_may_match() if self._patterns else []
        for character, following in zip(pending, [*pending[1:], ""], strict=False):
            end = self.scanned + len(character)
            is_last = not following  # the next piece could still add a mark to it
            if not final and (is_last or self._pattern_must_wait(end)):
                self.open_start = self._earliest_open_start(character, is_last)
                return

            matches = self._matches_ending_with(character, following[:1], patterns)
            self.scanned = end
            self._in_word = is_word_part(character[0])
            if matches:
                start, keyword = min(matches, key=lambda match: (match[0], match[1].keep, match[1]))
                yield Match(start, end, keyword)
        self.open_start = self.scanned

    def release_until(self, position: int) -> str:
        """Gives the text up to `position` that has not been released before."""
        released = self.between(self._released, position)
        self._released += len(released)
        # Some of it stays for look-behinds; the rest goes, so cost does not grow with the text.
        surplus = min(self._released, self.scanned) - self._offset - MAX_MATCH_LENGTH
        if surplus > MAX_MATCH_LENGTH:
            self._text = self._text[surplus:]
            self._offset += surplus
        return released

    def between(self, start: int, end: int) -> str:
        return self._text[start - self._offset : end - self._offset]

    def copy(self) -> "TextScanner":
        """The two go on apart, but share their time budget."""
        twin = copy(self)
        twin._literals = [literals.copy() for literals in self._literals]
        return twin

    def _scan_again(self) -> None:
        """Goes back to the first character that is not released."""
        self._literals = [LiteralScanner(trie) for trie in self._tries]
        self.scanned = self._released
        self.open_start = self._released
        self._in_word = self._follows_word(self._released)  # whether a part of a word comes just before it

    def _patterns_that_may_match(self) -> list[StopKeyword]:
        return [
            keyword
            for keyword, pattern in self._patterns.items()
            if pattern.may_match(self._text, self._earliest_pattern_start())
        ]

    def _earliest_pattern_start(self) -> int:
        """The index in `_text` before which no further match of a pattern can start."""
        return max(self._released, self.scanned - MAX_MATCH_LENGTH) - self._offset

    def _matches_ending_with(self, character: str, following: str, patterns: list[StopKeyword]) -> _Matches:
        matches = []
        for literals in self._literals:
            matches += literals.advance(character, self.scanned, self._in_word, following)
        if self._patterns:
            self._budget.earn_for_character()
            matches += self._pattern_matches(character, following, patterns)
        return matches

    def _pattern_matches(self, character: str, following: str, patterns: list[StopKeyword]) -> _Matches:
        floor = self._released - self._offset
        end = self.scanned + len(character) - self._offset
        matches = []
        for keyword in patterns:
            if keyword.whole_word and is_word_part(character[0]) and is_word_part(following):
                continue
            for index in self._patterns[keyword].starts_of_matches(self._text, floor, end):
                if self._can_start_pattern(index, keyword):
                    matches.append((index + self._offset, keyword))
                    break  # a later start would be a shorter match
        return matches

    def _can_start_pattern(self, index: int, keyword: StopKeyword) -> bool:
        """A match cannot start inside a character, nor a whole word inside a word."""
        first = self._text[index]
        if index and joins(self._text[index - 1], first):
            return False
        return not (keyword.whole_word and is_word_part(first) and self._follows_word(index + self._offset))

    def _pattern_must_wait(self, end: int) -> bool:
        return any(
            pattern.must_wait(self._text, self._released - self._offset, end - self._offset)
            for pattern in self._patterns.values()
        )

    def _earliest_open_start(self, character: str, is_last: bool) -> int:
        """Where holding back begins, given the first character that is not scanned yet."""
        starts = [self._offset + len(self._text) if is_last else self.scanned]
        for literals in self._literals:
            start = literals.earliest_open_start(character, self.scanned, self._in_word)
            if start is not None:
                starts.append(start)
        for pattern in self._patterns.values():
            index = pattern.earliest_open_start(self._text, self._earliest_pattern_start())
            starts.append(self._offset + index)
        return min(starts)

    def _follows_word(self, position: int) -> bool:
        before = characters(self.between(max(self._offset, position - LONGEST_CHARACTER), position))
        return bool(before) and is_word_part(before[-1][0])
