"""Soft breaks: where a view cuts a very long line, without that becoming part of the text.

Qt lays out a paragraph in one go, and in quadratic time if it has no spaces. So a long line is shown as
several paragraphs, each but the last ending in an invisible mark. Copying and finding leave these out.
"""

import re
import unicodedata

import regex

SOFT_MARK = "\u2063"  # INVISIBLE SEPARATOR
LONGEST_LINE = 3000

# A soft break as a document holds it. In a table, the borders of cells stand for the paragraph's end.
SOFT_BREAK = re.compile(f"{SOFT_MARK}(?:\u2029|[\ufdd0\ufdd1][\ufdd0\ufdd1\u2029]*|(?=\u2028))")

_LONG_LINE = re.compile(f"(?<![^\n\u2029])[^\n\u2029]{{{LONGEST_LINE + 1},}}")
_MARK_AT_LINE_END = re.compile(f"{SOFT_MARK}(?=[\n\r\u2029])")
_ZERO_WIDTH_JOINER = "\u200d"
_LONGEST_CHARACTER = 32  # in code points; a longer pile of accents or joined emoji is cut
_PILE = regex.compile(rf"(?:\u200d.|\p{{M}}){{{_LONGEST_CHARACTER}}}(?=[\u200d\p{{M}}])")

# Each paragraph has a cost too, so in a text of very many lines, short ones share a paragraph.
_MANY_LINES = 2000
_SHORT_LINES = re.compile(r"(?:^.{0,60}\n){2,50}", re.MULTILINE)
_SHARED_LINE_END = re.compile(f"(?<!{SOFT_MARK})\u2028")


def with_soft_breaks(text: str) -> str:
    """What to put in a document, so that `as_typed` gives `text` back."""
    # A mark or a line separator that the text itself has must not pass for one of ours.
    text = _MARK_AT_LINE_END.sub(f"{SOFT_MARK}{SOFT_MARK}\u2029", text)
    text = text.replace("\u2028", f"{SOFT_MARK}\u2028").replace("\r\n", "\n").replace("\r", "\n")
    text = with_piles_cut(text)
    text = _LONG_LINE.sub(lambda line: f"{SOFT_MARK}\u2029".join(_parts_of(line[0])), text)
    if text.count("\n") > _MANY_LINES:
        text = _SHORT_LINES.sub(lambda lines: lines[0][:-1].replace("\n", "\u2028") + "\n", text)
    return text


def with_piles_cut(text: str) -> str:
    """Qt cannot wrap an endless pile of accents or joined emoji, and shapes it in quadratic time."""
    return text if text.isascii() else _PILE.sub(f"\\g<0>{SOFT_MARK}\u2029", text)


def as_typed(raw_text: str) -> str:
    """`raw_text` comes from a document, with its paragraph and line separators."""
    text = _SHARED_LINE_END.sub("\n", raw_text)
    return SOFT_BREAK.sub("", text).replace("\u2029", "\n")


def next_part(text: str, start: int) -> tuple[str, int]:
    """`with_soft_breaks` for a text that is put in a document bit by bit: one bit, and where it ends."""
    limit = start + LONGEST_LINE
    if limit >= len(text):
        return with_soft_breaks(text[start:]), len(text)
    if end := text.rfind("\n", start, limit + 1) + 1:
        return with_soft_breaks(text[start:end]), end
    end = break_before(text, limit)
    return f"{with_soft_breaks(text[start:end])}{SOFT_MARK}\u2029", end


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
    is_joined = _ZERO_WIDTH_JOINER in text[place - 1 : place + 1] or text[place - 1] == SOFT_MARK
    return not (is_accent or is_joined)


def _parts_of(line: str) -> list[str]:
    parts = []
    start = 0
    while len(line) - start > LONGEST_LINE:
        end = break_before(line, start + LONGEST_LINE)
        parts.append(line[start:end])
        start = end
    return [*parts, line[start:]]
