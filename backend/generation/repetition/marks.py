"""Finds the phrases of a reply that repeat earlier ones, to show them."""

import regex

_RUN = 4
_WORD = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]|[\w--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}_]]+",
    regex.V1,
)


def repeated_spans(text: str, earlier: list[str]) -> list[tuple[int, int]]:
    """Where `text` has four words in a row that an earlier reply has, or that it has had itself."""
    words = list(_WORD.finditer(text))
    own = _runs([word[0] for word in words])
    seen = {run for reply in earlier for run in _runs(_WORD.findall(reply))}
    spans: list[tuple[int, int]] = []
    for first, run in enumerate(own):
        if run in seen:
            start = words[first].start()
            end = words[first + _RUN - 1].end()
            spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
        seen.add(run)
    return spans


def _runs(words: list[str]) -> list[tuple[str, ...]]:
    folded = [word.casefold() for word in words]
    return [tuple(folded[first : first + _RUN]) for first in range(len(folded) - _RUN + 1)]
