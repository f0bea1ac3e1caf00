"""Figures for a set of conversations. They work on words, and share nothing with the rule under test."""

import re
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher

from benchmarks.common import Figures

Words = tuple[str, ...]
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
_SHORTEST_SENTENCE = 4  # words
_LOOP_WORDS = 8
_LOOP_ROUNDS = 3
_BROKEN_CHARACTER = "\ufffd"


def _words(text: str) -> Words:
    return tuple(_WORD.findall(text.casefold()))


def _runs(text: str, size: int = 4) -> list[Words]:
    words = _words(text)
    return [words[first : first + size] for first in range(len(words) - size + 1)]


def _sentences(text: str) -> list[Words]:
    sentences = [_words(sentence) for sentence in re.split(r"[.!?\n]", text)]
    return [words for words in sentences if len(words) >= _SHORTEST_SENTENCE]


def _share_seen_before(conversations: list[list[str]], split: Callable[[str], list[Words]]) -> float:
    repeated = 0
    total = 0
    for replies in conversations:
        seen = set(split(replies[0]))
        for reply in replies[1:]:
            parts = split(reply)
            repeated += sum(part in seen for part in parts)
            total += len(parts)
            seen.update(parts)
    return repeated / max(total, 1)


def loops(reply: str) -> bool:
    return max(Counter(_runs(reply, _LOOP_WORDS)).values(), default=0) >= _LOOP_ROUNDS


def is_new_reply(reply: str, earlier: str) -> bool:
    """It says something, in whole characters, and has less than half of `earlier` in one stretch."""
    shared = SequenceMatcher(None, reply.casefold(), earlier.casefold(), autojunk=False).find_longest_match()
    return bool(reply.strip()) and _BROKEN_CHARACTER not in reply and shared.size < len(earlier) / 2


def non_words(reply: str, dictionary: set[str]) -> list[str]:
    """Capitalised words may be names, "lookin'" is dialect, and the length limit may cut the last word."""
    words = re.findall(r"[\w'’]+", reply)[:-1]
    return [word for word in words if word.islower() and word.isalpha() and word not in dictionary]


def measure(conversations: list[list[str]], dictionary: set[str]) -> Figures:
    replies = [reply for conversation in conversations for reply in conversation]
    words = sum(len(_words(reply)) for reply in replies)
    misspelled = sum(len(non_words(reply, dictionary)) for reply in replies)
    return {
        "4-grams %": 100 * _share_seen_before(conversations, _runs),
        "sentences %": 100 * _share_seen_before(conversations, _sentences),
        "loops": sum(map(loops, replies)),
        "words a reply": words / len(replies),
        "non-words %": 100 * misspelled / words,
    }
