"""Finds plain keywords in a stream of characters, at a cost that does not grow with the list."""

from collections import deque
from functools import lru_cache
from itertools import islice

from backend.stops.folding import fold_character, fold_unfinished, is_word_part
from backend.stops.keyword import MAX_KEYWORD_LENGTH, StopKeyword
from backend.stops.trie import Node, Trie

_MAX_POINTS_PER_CHARACTER = 18  # the most code points that one code point folds to


@lru_cache(maxsize=4)
def trie_of(keywords: tuple[StopKeyword, ...]) -> Trie:
    """Remembers the last few, since every reply of a chat has the same list."""
    return Trie(keywords)


class LiteralScanner:
    """Scans one text for the keywords of one trie. Positions count the text's code points, before folding."""

    def __init__(self, trie: Trie) -> None:
        self._trie = trie
        self._match_case = trie.keywords[0].match_case
        self._node = trie.root
        # For each recent folded point that starts a character: that character's position, and whether it
        # follows a part of a word. The other points of a character have None, as no match can start there.
        self._starts: deque[tuple[int, bool] | None] = deque(
            maxlen=MAX_KEYWORD_LENGTH * _MAX_POINTS_PER_CHARACTER
        )

    def copy(self) -> "LiteralScanner":
        twin = LiteralScanner(self._trie)
        twin._node = self._node
        twin._starts.extendleft(islice(reversed(self._starts), self._node.depth))  # no match starts earlier
        return twin

    def advance(
        self, character: str, position: int, in_word: bool, following: str
    ) -> list[tuple[int, StopKeyword]]:
        """Takes one finished character and gives each match that ends with it, as its start and keyword.

        `in_word` says whether the character follows a part of a word, and `following` is the next code point.
        """
        for index, point in enumerate(fold_character(character, self._match_case)):
            self._starts.append(None if index else (position, in_word))
            self._node = self._node.after(point)
        self._node = self._trie.trimmed(self._node)
        matches: list[tuple[int, StopKeyword]] = []
        node: Node | None = self._node
        while node:
            if node.endings and (start := self._starts[-node.depth]):
                start_position, starts_in_word = start
                matches += [
                    (start_position, ending.keyword)
                    for ending in node.endings
                    if not (ending.starts_word and starts_in_word)
                    and not (ending.ends_word and is_word_part(following))
                ]
            node = node.next_ending
        return matches

    def earliest_open_start(self, unfinished: str, position: int, in_word: bool) -> int | None:
        """Where the earliest match that is still possible starts, given the character in progress."""
        points, marks = fold_unfinished(unfinished, self._match_case)
        if not points:
            return position
        node: Node | None = self._node
        while node:
            start = self._starts[-node.depth] if node.depth else (position, in_word)
            if start and node.can_continue(points, marks, in_word=start[1]):
                return start[0]
            node = node.fallback
        return None
