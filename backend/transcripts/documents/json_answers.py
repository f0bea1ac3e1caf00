"""An answer that is JSON. As Markdown it would lose backslashes and asterisks, so it is shown as code."""

import re

from backend.chat.parts import fence_for

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = rf"{_STRING}|[\[\]{{}}:,]|-?\d[\d.eE+-]*+|true|false|null"
_NEXT_TOKEN = re.compile(rf"\s*+(?P<token>{_TOKEN})")
# The text may have been cut off in a string, a number or a word.
_CUT_TOKEN = r'"(?:[^"\\\n]++|\\.)*+\\?|-|tr?u?|fa?l?s?|nu?l?'
_ONLY_TOKENS = re.compile(rf"(?:\s*+(?:{_TOKEN}))*+\s*+(?:{_CUT_TOKEN})?")
_START_OF_DATA = re.compile(r'\s*+(?:\{\s*+"|\[\s*+[\[{"\d-])')
_OPENING = ("{", "[")
_CLOSING = ("}", "]")
_INDENT = "  "
_LONGEST_PLAIN_LINE = 80
_DEEPEST_INDENT = 20


def is_json(text: str, was_asked_for: bool = False) -> bool:
    """Whether the text is JSON, whole or cut short.

    Unless JSON `was_asked_for`, it must be an object or an array, as prose can be in quotes too.
    """
    if not (was_asked_for or _START_OF_DATA.match(text)):
        return False
    return bool(text) and _ONLY_TOKENS.fullmatch(text) is not None


def as_code_block(text: str, is_growing: bool = False) -> str:
    """Markdown that shows the JSON. While it grows, the block is left open, so that it only gets longer."""
    fence = fence_for(text)
    if is_growing:
        return f"{fence}json\n{text}"
    return f"{fence}json\n{_legible(text)}\n{fence}"


def _legible(text: str) -> str:
    """Indents JSON that is all on one long line. Only white space between its tokens changes."""
    if "\n" in text.strip() or len(text) <= _LONGEST_PLAIN_LINE:
        return text

    parts = []
    depth = 0
    previous = ""
    position = 0
    while found := _NEXT_TOKEN.match(text, position):
        token = found["token"]
        if previous in _OPENING:
            depth += 1
        if token in _CLOSING:
            depth -= 1
        parts.append(_space_between(previous, token, depth) + token)
        previous = token
        position = found.end()
    cut_token = text[position:]
    return "".join(parts) + cut_token


def _space_between(previous: str, token: str, depth: int) -> str:
    if previous in _OPENING and token in _CLOSING:
        return ""
    if previous in (*_OPENING, ",") or token in _CLOSING:
        return "\n" + _INDENT * min(depth, _DEEPEST_INDENT)
    return " " if previous == ":" else ""
