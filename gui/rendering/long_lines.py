"""Soft breaks: where a view cuts a very long line, without that becoming part of the text.

Qt lays out a paragraph in one go, and in quadratic time if it has no spaces. So a long line is shown as
several paragraphs, each but the last ending in an invisible mark. Copying and finding leave these out.
"""

import re
import unicodedata

SOFT_MARK = "\u2063"  # INVISIBLE SEPARATOR
LONGEST_LINE = 3000

# A soft break as a document holds it. In a table, the borders of cells stand for the paragraph's end.
SOFT_BREAK = re.compile(f"{SOFT_MARK}(?:\u2029|[\ufdd0\ufdd1][\ufdd0\ufdd1\u2029]*)")

_LONG_LINE = re.compile(f"(?<![^\n\r\u2029])[^\n\r\u2029]{{{LONGEST_LINE + 1},}}")
_MARK_AT_LINE_END = re.compile(f"{SOFT_MARK}(?=[\n\r\u2029])")
_ZERO_WIDTH_JOINER = "\u200d"
_LONGEST_CHARACTER = 32  # in code points; a longer pile of accents is cut


def with_soft_breaks(text: str) -> str:
    # A mark that the text itself has at the end of a line must not pass for one of ours.
    text = _MARK_AT_LINE_END.sub(f"{SOFT_MARK}{SOFT_MARK}\u2029", text)
    return _LONG_LINE.sub(lambda line: f"{SOFT_MARK}\u2029".join(_parts_of(line[0])), text)


def without_soft_breaks(raw_text: str) -> str:
    """`raw_text` comes from a document, with its paragraph separators."""
    return SOFT_BREAK.sub("", raw_text)


def break_before(text: str, limit: int) -> int:
    """Where to cut at or shortly before `limit`: after a space if one is near, else between characters."""
    space = text.rfind(" ", max(0, limit - 100), limit)
    if space >= 0:
        return space + 1
    for place in range(limit, max(0, limit - _LONGEST_CHARACTER), -1):
        if _starts_character(text, place):
            return place
    return limit


def _starts_character(text: str, place: int) -> bool:
    is_accent = unicodedata.category(text[place]).startswith("M")
    return not is_accent and _ZERO_WIDTH_JOINER not in text[place - 1 : place + 1]


def _parts_of(line: str) -> list[str]:
    parts = []
    start = 0
    while len(line) - start > LONGEST_LINE:
        end = break_before(line, start + LONGEST_LINE)
        parts.append(line[start:end])
        start = end
    return [*parts, line[start:]]
