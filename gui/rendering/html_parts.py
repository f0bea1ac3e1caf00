"""Cuts our own HTML into parts that Qt can take one by one.

No other thread runs while Qt reads HTML, and it needs quadratic time to lay out a long table or a long word.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape, unescape

_TAGS_A_PART = 1000
_CHARACTERS_A_PART = 30_000
_LONGEST_WORD = 2000
_TAG = re.compile(r"<(?P<closing>/?)(?P<name>\w+)[^>]*>")
_TAG_OR_LONG_WORD = re.compile(rf"<[^>]*>|(?<![^\s>])(?P<word>[^\s<]{{{_LONGEST_WORD},}})")
_EMPTY_TAGS = {"br", "hr"}
_STARTS_OF_PARTS = {"p", "pre", "h4", "li", "tr", "table", "ol", "ul", "blockquote"}
_UNBROKEN = {"li", "p", "pre"}  # opened again, an item would get a second marker


@dataclass
class _OpenElement:
    name: str
    tag: str
    children: int = 0

    def opened_again(self) -> str:
        """A numbered list counts on."""
        if self.name != "ol":
            return self.tag
        return re.sub(r"\d+", lambda start: str(int(start[0]) + self.children), self.tag)


def parts_of(html: str) -> Iterator[str]:
    """Each part is whole: elements that are open at a cut are closed, and opened again in the next."""
    elements: list[_OpenElement] = []
    opening = ""
    start = tags = 0
    for found in _TAG.finditer(html):
        tags += 1
        if found["closing"]:
            elements.pop()
            continue
        is_full = tags > _TAGS_A_PART or found.start() - start > _CHARACTERS_A_PART
        if is_full and found["name"] in _STARTS_OF_PARTS and _can_cut_in(elements):
            closing = "".join(f"</{element.name}>" for element in reversed(elements))
            yield opening + _with_short_words(html[start : found.start()]) + closing
            opening = "".join(element.opened_again() for element in elements)
            start = found.start()
            tags = 0
        if elements:
            elements[-1].children += 1
        if found["name"] not in _EMPTY_TAGS:
            elements.append(_OpenElement(found["name"], found[0]))
    yield opening + _with_short_words(html[start:])


def _can_cut_in(elements: list[_OpenElement]) -> bool:
    return all(element.children and element.name not in _UNBROKEN for element in elements)


def _with_short_words(html: str) -> str:
    def broken(found: re.Match[str]) -> str:
        if not found["word"]:
            return found[0]
        word = unescape(found["word"])
        starts = range(0, len(word), _LONGEST_WORD)
        return "<br>".join(escape(word[start : start + _LONGEST_WORD]) for start in starts)

    return _TAG_OR_LONG_WORD.sub(broken, html)
