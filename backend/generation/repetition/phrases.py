"""Remembers which words have followed which."""

from collections import Counter, defaultdict

from backend.generation.repetition.words import START, Run, Word

_LONGEST_LINK = 2


def runs_in(words: Run) -> list[Run]:
    """The endings that count as a phrase, shortest first: two words or more, or the opening of a reply."""
    if words[0] == START and len(words) <= 2:
        return [words]
    return [words[-length:] for length in range(2, len(words) + (words[0] != START))]


class Phrases:
    """Leaves out literals, and the small words that link two of them, as in "Bank of England"."""

    def __init__(self) -> None:
        self.followers: dict[Run, Counter[tuple[str, bool]]] = defaultdict(Counter)
        self._possible_link: list[Word] | None = None

    def add(self, word: Word) -> None:
        link = self._possible_link
        if word.is_literal and not word.opens_sentence:
            self._possible_link = []
        elif link is not None and len(link) < _LONGEST_LINK and word.is_small:
            link.append(word)
        else:
            for plain in [*(link or ()), *(() if word.is_literal else (word,))]:
                for run in runs_in(plain.before):
                    self.followers[run][plain.head, plain.is_small] += 1
            self._possible_link = [] if word.is_literal else None
