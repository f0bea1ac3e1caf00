"""The stop rule, applied to text that arrives in pieces."""

from collections.abc import Iterable

from backend.stops.budget import TimeBudget
from backend.stops.folding import LONGEST_CHARACTER, characters, is_word_part, joins
from backend.stops.keyword import StopHit, StopKeyword, as_keywords
from backend.stops.literals import LiteralScanner, trie_of
from backend.stops.patterns import MAX_MATCH_LENGTH, PatternScanner

_Matches = list[tuple[int, StopKeyword]]  # the position at which each match starts, and its keyword


class StopMatcher:
    """Passes text through until a keyword hits.

    Every decision is made at the end of a character, never at the end of a piece, so the way the
    text is cut into pieces cannot change the result.
    """

    def __init__(self, stops: Iterable[str | StopKeyword] = (), *, budget: TimeBudget | None = None) -> None:
        self.hit: StopHit | None = None
        self.after_hit = ""  # what had arrived beyond the match
        # A position counts code points from the start of the reply. An index counts them within `_text`,
        # which holds only the end of the reply.
        self._text = ""
        self._offset = 0  # the position at which `_text` starts
        self._shown = 0  # the position up to which text has been let through
        self._budget = budget or TimeBudget()
        self.set_stops(stops)

    def set_stops(self, stops: Iterable[str | StopKeyword]) -> None:
        """Replaces the list. It applies to all text not yet shown."""
        keywords = [keyword for keyword in as_keywords(stops) if keyword.enabled]
        literal_groups = [
            tuple(keyword for keyword in keywords if not keyword.regex and keyword.match_case == match_case)
            for match_case in (False, True)
        ]
        self._tries = [trie_of(group) for group in literal_groups if group]
        self._patterns = {
            keyword: PatternScanner(keyword.text, keyword.match_case, self._budget)
            for keyword in keywords
            if keyword.regex
        }
        self._scan_again()

    def start_after(self, shown: str) -> None:
        """Starts a new text after `shown`, which cannot hit, but which word tests and look-behinds see."""
        self.hit = None
        self.after_hit = ""
        self._text = shown[-MAX_MATCH_LENGTH:]
        self._offset = 0
        self._shown = len(self._text)
        self._scan_again()

    def feed(self, piece: str) -> str:
        """Takes more text and gives what is now safe to show."""
        if self.hit:
            return ""
        self._text += piece
        return self._scan(final=False)

    def finish(self) -> str:
        """Ends the text and gives what was held back, unless that completes a keyword."""
        return "" if self.hit else self._scan(final=True)

    def _scan_again(self) -> None:
        """Goes back to the first character that is not shown yet."""
        self._literals = [LiteralScanner(trie) for trie in self._tries]
        self._scanned = self._shown  # the position up to which no match ends
        self._in_word = self._follows_word(self._shown)  # whether a part of a word comes just before it

    def _scan(self, final: bool) -> str:
        """Scans up to a hit, or to a character that cannot be judged yet, and gives what may be shown."""
        pending = characters(self._text[self._scanned - self._offset :])
        patterns = self._patterns_that_may_match() if self._patterns else []
        for character, following in zip(pending, [*pending[1:], ""], strict=False):
            end = self._scanned + len(character)
            is_last = not following  # the next piece could still add a mark to it
            if not final and (is_last or self._pattern_must_wait(end)):
                return self._show_until(self._earliest_open_start(character, is_last))
            matches = self._matches_ending_with(character, following[:1], patterns)
            if matches:
                # The longest wins, then one without `keep`. The list's order never decides.
                start, keyword = min(matches, key=lambda match: (match[0], match[1].keep, match[1]))
                self.hit = StopHit(keyword, self._slice(start, end))
                self.after_hit = self._text[end - self._offset :]
                return self._show_until(end if keyword.keep else start)
            self._scanned = end
            self._in_word = is_word_part(character[0])
        return self._show_until(self._scanned)

    def _patterns_that_may_match(self) -> list[StopKeyword]:
        return [
            keyword
            for keyword, pattern in self._patterns.items()
            if pattern.may_match(self._text, self._earliest_pattern_start())
        ]

    def _earliest_pattern_start(self) -> int:
        """The index in `_text` before which no further match of a pattern can start."""
        return max(self._shown, self._scanned - MAX_MATCH_LENGTH) - self._offset

    def _matches_ending_with(self, character: str, following: str, patterns: list[StopKeyword]) -> _Matches:
        matches = []
        for literals in self._literals:
            matches += literals.advance(character, self._scanned, self._in_word, following)
        if self._patterns:
            self._budget.earn_for_character()
            matches += self._pattern_matches(character, following, patterns)
        return matches

    def _pattern_matches(self, character: str, following: str, patterns: list[StopKeyword]) -> _Matches:
        floor = self._shown - self._offset
        end = self._scanned + len(character) - self._offset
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
            pattern.must_wait(self._text, self._shown - self._offset, end - self._offset)
            for pattern in self._patterns.values()
        )

    def _earliest_open_start(self, character: str, is_last: bool) -> int:
        """Where holding back begins, given the first character that is not scanned yet."""
        starts = [self._offset + len(self._text) if is_last else self._scanned]
        for literals in self._literals:
            start = literals.earliest_open_start(character, self._scanned, self._in_word)
            if start is not None:
                starts.append(start)
        for pattern in self._patterns.values():
            index = pattern.earliest_open_start(self._text, self._earliest_pattern_start())
            starts.append(self._offset + index)
        return min(starts)

    def _show_until(self, position: int) -> str:
        """Lets the text up to `position` through, and gives the part of it that is new."""
        shown = self._slice(self._shown, position)
        self._shown += len(shown)
        # Some shown text stays for look-behinds; the rest goes, so cost does not grow with the reply.
        surplus = min(self._shown, self._scanned) - self._offset - MAX_MATCH_LENGTH
        if surplus > MAX_MATCH_LENGTH:
            self._text = self._text[surplus:]
            self._offset += surplus
        return shown

    def _follows_word(self, position: int) -> bool:
        before = characters(self._slice(max(self._offset, position - LONGEST_CHARACTER), position))
        return bool(before) and is_word_part(before[-1][0])

    def _slice(self, start: int, end: int) -> str:
        return self._text[start - self._offset : end - self._offset]
