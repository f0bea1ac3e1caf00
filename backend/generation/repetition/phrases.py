"""Remembers which words have followed which."""

from collections import Counter, defaultdict

from backend.generation.repetition.words import START, Run, Word

_LONGEST_LINK = 2  # small words between two literals


def phrases_ending(words: Run) -> list[Run]:
    """The ends of `words` that count as a phrase, shortest first: two words or more, or a reply's opening."""
    opens_reply = words[0] == START
    if opens_reply and len(words) <= 2:
        return [words]
    longest = len(words) - 1 if opens_reply else len(words)
    return [words[-length:] for length in range(2, longest + 1)]


class Phrases:
    """Leaves out literals, and the small words that link two of them, as in "Bank of England"."""

    def __init__(self) -> None:
        # For each phrase, how often each word came next. A word is its head, and whether it is small.
        self.followers: dict[Run, Counter[tuple[str, bool]]] = defaultdict(Counter)
        # The small words since a literal, which wait to see if another follows. None if there was none.
        self._possible_link: list[Word] | None = None

    def add(self, word: Word) -> None:
        if word.is_literal and not word.opens_sentence:
            self._possible_link = []
            return

        link = self._possible_link
        if link is not None and len(link) < _LONGEST_LINK and word.is_small:
            link.append(word)
            return

        for small_word in link or ():  # they linked nothing after all
            self._count(small_word)
        if word.is_literal:
            self._possible_link = []
        else:
            self._count(word)
            self._possible_link = None

    def _count(self, word: Word) -> None:
        for phrase in phrases_ending(word.before):
            self.followers[phrase][word.head, word.is_small] += 1
