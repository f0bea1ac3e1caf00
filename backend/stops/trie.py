"""An Aho-Corasick automaton that builds only the states that the text reaches.

A full list has millions of states, and a reply visits a few thousand. The folded keywords are sorted, so
those that start with the same text are neighbours, and a state is simply their range. The libraries for
Aho-Corasick would not do: they build everything at once, and they hide the current state, which is what tells
how much text to hold back.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from backend.stops.folding import characters, fold, is_word_part, joins
from backend.stops.keyword import StopKeyword

MAX_TRANSITIONS = 200_000  # about 80 MB


class Trie:
    """The automaton for keywords that all have the same `match_case`. Threads can share one."""

    def __init__(self, keywords: Sequence[StopKeyword]) -> None:
        folded = ((fold(keyword.text, keyword.match_case), keyword) for keyword in keywords)
        entries = sorted(folded, key=itemgetter(0))
        self.texts = [text for text, _ in entries]
        self.keywords = [keyword for _, keyword in entries]
        # A flag for each keyword. They are bytes so that `find` can search a range of them quickly.
        self.starts_anywhere = bytes(not starts_word(keyword) for keyword in self.keywords)
        self.transitions = 0
        self.root: Node = self._new_root()

    def trimmed(self, node: "Node") -> "Node":
        """Gives the state `node` back. If too many are built, all that do not lead to it are forgotten."""
        if self.transitions <= MAX_TRANSITIONS:
            return node
        path = self.texts[node.low][: node.depth]
        self.root = self._new_root()
        node = self.root
        for point in path:
            node = node.after(point)
        self.transitions = 0
        return node

    def _new_root(self) -> "Node":
        return Node(self, depth=0, low=0, high=len(self.texts), fallback=None)


class Node:
    """A state: the text has just matched the first `depth` points of the keywords from `low` to `high`."""

    __slots__ = ("_marks", "_next", "_trie", "depth", "endings", "fallback", "high", "low", "next_ending")

    def __init__(self, trie: Trie, depth: int, low: int, high: int, fallback: "Node | None") -> None:
        self._trie = trie
        self.depth = depth
        self.low = low
        self.high = high
        self.fallback = fallback  # the longest proper suffix that starts a keyword
        self.next_ending: Node | None = None  # the longest proper suffix that is a whole keyword
        if fallback:
            self.next_ending = fallback if fallback.endings else fallback.next_ending
        self.endings: tuple[Ending, ...] = self._endings() if len(trie.texts[low]) == depth else ()
        self._next: dict[str, Node] = {}
        self._marks: dict[str, bool] | None = None  # from `_marks_of_keywords`, once they are needed

    def after(self, point: str) -> "Node":
        """The state after one more code point."""
        return self._next.get(point) or self._build_transition(point)

    def can_continue(self, points: str, marks: str, in_word: bool) -> bool:
        """Whether a keyword goes on with `points`, and has at least these marks on the last of them."""
        node = self
        for point in points:
            child = node.after(point)
            if child.depth <= node.depth:
                return False
            node = child
        if marks:
            return node._can_take_marks(marks, in_word)
        return not in_word or node._has_keyword_that_starts_anywhere(node.low, node.high)

    def _build_transition(self, point: str) -> "Node":
        """Builds the transition for `point`, and gives the state that it leads to.

        A new state needs its fallback, so the shorter suffixes get their transitions first.
        """
        unbuilt = []
        node: Node | None = self
        while node and point not in node._next:
            unbuilt.append(node)
            node = node.fallback
        target = node._next[point] if node else unbuilt[-1]
        for node in reversed(unbuilt):
            low, high = node._range_going_on_with(point)
            if low < high:
                target = Node(self._trie, node.depth + 1, low, high, fallback=target)
            node._next[point] = target
        self._trie.transitions += len(unbuilt)
        return target

    def _range_going_on_with(self, text: str) -> tuple[int, int]:
        """Those of this state's keywords that have `text` next, as a range of indices."""
        texts = self._trie.texts
        next_part = itemgetter(slice(self.depth, self.depth + len(text)))
        low = bisect_left(texts, text, self.low, self.high, key=next_part)
        return low, bisect_right(texts, text, low, self.high, key=next_part)

    def _endings(self) -> tuple["Ending", ...]:
        """Of keywords that end here and have the same word tests, only the one that wins a tie matters."""
        texts = self._trie.texts
        first_longer = bisect_right(texts, texts[self.low], self.low, self.high)
        ending_here = self._trie.keywords[self.low : first_longer]
        winners: dict[tuple[bool, bool], StopKeyword] = {}
        for keyword in sorted(ending_here, key=lambda keyword: (keyword.keep, keyword)):
            winners.setdefault((starts_word(keyword), ends_word(keyword)), keyword)
        return tuple(Ending(keyword, *word_tests) for word_tests, keyword in winners.items())

    def _has_keyword_that_starts_anywhere(self, low: int, high: int) -> bool:
        return self._trie.starts_anywhere.find(True, low, high) >= 0

    def _can_take_marks(self, marks: str, in_word: bool) -> bool:
        """Whether a keyword puts at least these marks on the last matched point.

        Their order does not count, as normalisation can sort a mark that comes later in before them.
        """
        if self._marks is None:
            found: dict[str, bool] = {}
            for own_marks, starts_anywhere in self._marks_of_keywords():
                found[own_marks] = found.get(own_marks, False) or starts_anywhere
            self._marks = found
        return any(
            marks[0] in own_marks and Counter(marks) <= Counter(own_marks)
            for own_marks, starts_anywhere in self._marks.items()
            if starts_anywhere or not in_word
        )

    def _marks_of_keywords(self) -> Iterator[tuple[str, bool]]:
        """The marks that keywords put on the last matched code point, and whether one can start in a word."""
        index = self.low
        while index < self.high:
            text = self._trie.texts[index]
            end = self.depth
            while end < len(text) and joins(text[self.depth - 1 : end], text[end]):
                end += 1
            if end < len(text):
                # Keywords that are alike up to the next base have the same marks, so they count as one.
                _, alike_until = self._range_going_on_with(text[self.depth : end + 1])
            else:
                alike_until = index + 1
            yield text[self.depth : end], self._has_keyword_that_starts_anywhere(index, alike_until)
            index = alike_until


class Ending(NamedTuple):
    """A keyword that ends in a state, and which of the two tests for a whole word it needs."""

    keyword: StopKeyword
    starts_word: bool
    ends_word: bool


def starts_word(keyword: StopKeyword) -> bool:
    """Whether no letter or digit may come just before the keyword."""
    return keyword.whole_word and is_word_part(keyword.text[0])


def ends_word(keyword: StopKeyword) -> bool:
    """Whether no letter or digit may come just after the keyword."""
    return keyword.whole_word and is_word_part(characters(keyword.text)[-1][0])
