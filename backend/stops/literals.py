"""Finds plain keywords in a stream of characters, at a cost that does not grow with the list.

This is Aho-Corasick over folded characters. The libraries for it keep their state private, and
holding text back needs that state.
"""

from collections import Counter, deque
from collections.abc import Iterator
from functools import lru_cache

from backend.stops.folding import characters, fold, fold_character, fold_unfinished, is_word_part
from backend.stops.keyword import MAX_KEYWORD_LENGTH, StopKeyword

_MAX_UNITS_PER_CHARACTER = 18


class _Node:
    __slots__ = ("children", "depth", "fallback", "keywords", "marked", "needs_gap", "next_ending")

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.children: dict[str, _Node] = {}
        self.marked: dict[str, list[str]] | None = None  # the children that have marks, by their base
        self.keywords: list[StopKeyword] = []
        self.needs_gap = True  # every keyword through this node must start a word
        self.fallback: _Node | None = None  # the longest proper suffix that starts a keyword
        self.next_ending: _Node | None = None  # the longest proper suffix that is a whole keyword

    def after(self, unit: str) -> "_Node":
        node = self
        while unit not in node.children and node.fallback:
            node = node.fallback
        return node.children.get(unit, node)

    def children_growing_from(self, unit: str) -> Iterator["_Node"]:
        """The children that `unit` is, or could become with more marks."""
        if unit in self.children:
            yield self.children[unit]
        for candidate in self.marked.get(unit[0], ()) if self.marked else ():
            if Counter(unit) <= Counter(candidate):
                yield self.children[candidate]

    def add_child(self, unit: str) -> None:
        self.children[unit] = _Node(self.depth + 1)
        if len(unit) > 1:
            self.marked = self.marked or {}
            self.marked.setdefault(unit[0], []).append(unit)


def _needs_gap(keyword: StopKeyword, edge: int) -> bool:
    return keyword.whole_word and is_word_part(characters(keyword.text)[edge][0])


@lru_cache(maxsize=4)
def _build(keywords: tuple[StopKeyword, ...]) -> _Node:
    root = _Node(0)
    for keyword in keywords:
        node, needs_gap = root, _needs_gap(keyword, 0)
        for unit in fold(keyword.text, keyword.match_case):
            if unit not in node.children:
                node.add_child(unit)
            node = node.children[unit]
            node.needs_gap &= needs_gap
        node.keywords.append(keyword)
    queue = deque([root])
    while queue:
        node = queue.popleft()
        for unit, child in node.children.items():
            fallback = node.fallback.after(unit) if node.fallback else root
            child.fallback = fallback
            child.next_ending = fallback if fallback.keywords else fallback.next_ending
            queue.append(child)
    return root


class LiteralScanner:
    """Scans for keywords that share one value of `match_case`. Positions count code points."""

    def __init__(self, keywords: tuple[StopKeyword, ...]) -> None:
        self._match_case = keywords[0].match_case
        self._node = _build(keywords)
        # For each recent unit: its position and whether a word runs into it; None inside a character.
        self._starts: deque[tuple[int, bool] | None] = deque(
            maxlen=MAX_KEYWORD_LENGTH * _MAX_UNITS_PER_CHARACTER
        )

    def advance(
        self, character: str, position: int, in_word: bool, following: str
    ) -> list[tuple[int, StopKeyword]]:
        """Takes one finished character and gives the start of each match that ends with it."""
        for index, unit in enumerate(fold_character(character, self._match_case)):
            self._starts.append(None if index else (position, in_word))
            self._node = self._node.after(unit)
        matches: list[tuple[int, StopKeyword]] = []
        node: _Node | None = self._node
        while node:
            if node.keywords and (start := self._starts[-node.depth]):
                matches += [
                    (start[0], keyword)
                    for keyword in node.keywords
                    if not (start[1] and _needs_gap(keyword, 0))
                    and not (is_word_part(following) and _needs_gap(keyword, -1))
                ]
            node = node.next_ending
        return matches

    def earliest_open_start(self, unfinished: str, position: int, in_word: bool) -> int | None:
        """Where the earliest match that is still possible starts, given the character in progress."""
        units = fold_unfinished(unfinished, self._match_case)
        if not units:
            return position
        node: _Node | None = self._node
        while node:
            start = self._starts[-node.depth] if node.depth else (position, in_word)
            if start and self._can_take(node, units, start[1]):
                return start[0]
            node = node.fallback
        return None

    @staticmethod
    def _can_take(node: _Node, units: tuple[str, ...], in_word: bool) -> bool:
        for unit in units[:-1]:
            if unit not in node.children:
                return False
            node = node.children[unit]
        return any(not (in_word and child.needs_gap) for child in node.children_growing_from(units[-1]))
