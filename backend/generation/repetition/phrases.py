"""Remembers which words have followed which."""

from collections import Counter, defaultdict

from backend.generation.repetition.words import Run, Word

SHORTEST_RUN = 2
_LONGEST_LINK = 2


class Phrases:
    """Leaves out literals, and the small words that link two of them, as in "Bank of England"."""

    def __init__(self) -> None:
        self.followers: dict[Run, Counter[str]] = defaultdict(Counter)
        self._possible_link: list[Word] | None = None

    def add(self, word: Word) -> None:
        link = self._possible_link
        if word.is_literal and not word.opens_sentence:
            self._possible_link = []
        elif (
            link is not None and len(link) < _LONGEST_LINK and len(word.head) <= 3 and not word.opens_sentence
        ):
            link.append(word)
        else:
            for plain in [*(link or ()), *(() if word.is_literal else (word,))]:
                for length in range(SHORTEST_RUN, len(plain.before) + 1):
                    self.followers[plain.before[-length:]][plain.head] += 1
            self._possible_link = [] if word.is_literal else None
