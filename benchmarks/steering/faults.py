"""Counts what a ban must not let through or cause. It shares no code with Caesura's matcher."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
_NEAR = 0.8  # difflib's ratio; "tapistry" has 0.88 with "tapestry"


class Judge:
    def __init__(self, phrases: Sequence[str], word_list: Path) -> None:
        self._phrases = [phrase.lower() for phrase in phrases]
        self._listed_words = {word for phrase in self._phrases for word in _WORD.findall(phrase)}
        self._dictionary = set(word_list.read_text().lower().split())

    def listed_phrases(self, text: str) -> list[str]:
        text = text.lower()
        return [phrase for phrase in self._phrases for _ in range(text.count(phrase))]

    def non_words(self, text: str) -> list[str]:
        """Words that are in no dictionary. Those with a capital are left out, as stories make up names."""
        return [word for word in _WORD.findall(text) if word[0].islower() and not self._is_known(word)]

    def near_misspellings(self, text: str) -> list[str]:
        """Unknown words, with a capital or not, that are nearly a word of a listed phrase."""
        unknown = [word for word in _WORD.findall(text) if not self._is_known(word)]
        return [word for word in unknown if self._is_nearly_listed(word.lower())]

    def _is_known(self, word: str) -> bool:
        return word.lower().replace("’", "'").removesuffix("'s") in self._dictionary

    def _is_nearly_listed(self, word: str) -> bool:
        return any(SequenceMatcher(None, word, listed).ratio() >= _NEAR for listed in self._listed_words)
