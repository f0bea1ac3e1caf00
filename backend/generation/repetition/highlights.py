"""Finds the phrases of a reply that repeat earlier ones, to show them."""

import regex

_RUN = 4  # words
_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}"
# In scripts without spaces, each character counts as a word.
_WORD = regex.compile(rf"[{_UNSPACED}]|[\w--[{_UNSPACED}_]]+", regex.V1)


def repeated_spans(text: str, earlier: list[str]) -> list[tuple[int, int]]:
    """Where `text` has four words in a row that an earlier reply has, or that it has had itself."""
    seen: set[tuple[str, ...]] = set()
    for reply in earlier:
        seen.update(_runs(_WORD.findall(reply)))

    words = list(_WORD.finditer(text))
    spans: list[tuple[int, int]] = []
    for first, run in enumerate(_runs([word[0] for word in words])):
        if run in seen:
            start = words[first].start()
            end = words[first + _RUN - 1].end()
            overlaps_last = bool(spans) and start <= spans[-1][1]
            if overlaps_last:
                start, _ = spans.pop()
            spans.append((start, end))
        seen.add(run)
    return spans


def _runs(words: list[str]) -> list[tuple[str, ...]]:
    folded = [word.casefold() for word in words]
    return [tuple(folded[first : first + _RUN]) for first in range(len(folded) - _RUN + 1)]
