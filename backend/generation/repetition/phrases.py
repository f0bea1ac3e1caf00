"""Remembers which words have followed which."""

from collections import defaultdict
from typing import NamedTuple

from backend.generation.repetition.words import START, Run, Word

_LONGEST_LINK = 2  # small words between two literals


def phrases_ending(words: Run) -> list[Run]:
    """The ends of `words` that count as a phrase, shortest first: two words or more, or a reply's opening."""
    opens_reply = words[:1] == (START,)
    if opens_reply and len(words) <= 2:
        return [words]
    longest = len(words) - 1 if opens_reply else len(words)
    return [words[-length:] for length in range(2, longest + 1)]


class PhrasesMark(NamedTuple):
    changes: int
    line_start: int
    possible_link: tuple[Word, ...] | None


class Phrases:
    """Leaves out literals, and the small words that link two of them, as in "Bank of England"."""

    def __init__(self) -> None:
        # For each phrase, how often each word came next. A word is its head, and whether it is small.
        self.followers: dict[Run, dict[tuple[str, bool], int]] = defaultdict(dict)
        # The small words since a literal, which wait to see if another follows. None if there was none.
        self._possible_link: tuple[Word, ...] | None = None
        self._changes: list[tuple[Word, int]] = []  # each word that was counted (1) or forgotten (-1)
        self._line_start = 0  # how many of the changes came before the unfinished line

    def add(self, word: Word) -> None:
        if word.is_literal and not word.opens_sentence:
            self._possible_link = ()
            return

        link = self._possible_link
        if link is not None and len(link) < _LONGEST_LINK and word.is_small:
            self._possible_link = (*link, word)
            return

        for small_word in link or ():  # they linked nothing after all
            self._change(small_word, 1)
        if word.is_literal:
            self._possible_link = ()
        else:
            self._change(word, 1)
            self._possible_link = None

    def end_line(self, may_be_copied: bool) -> None:
        """Often only its end shows that a line may be copied. Then its words are forgotten again."""
        if may_be_copied:
            for word, _ in self._changes[self._line_start :]:
                self._change(word, -1)
            self._possible_link = None
        self._line_start = len(self._changes)

    def mark(self) -> PhrasesMark:
        return PhrasesMark(len(self._changes), self._line_start, self._possible_link)

    def rewind(self, mark: PhrasesMark) -> None:
        while len(self._changes) > mark.changes:
            word, change = self._changes.pop()
            self._count(word, -change)
        self._line_start = mark.line_start
        self._possible_link = mark.possible_link

    def _change(self, word: Word, change: int) -> None:
        self._changes.append((word, change))
        self._count(word, change)

    def _count(self, word: Word, change: int) -> None:
        follower = (word.head, word.is_small)
        for phrase in phrases_ending(word.before):
            uses = self.followers[phrase]
            uses[follower] = uses.get(follower, 0) + change
            if not uses[follower]:
                del uses[follower]
