"""How keywords with invisible characters are typed and drawn."""

import re

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_MEANINGS = {"↵": "\n", "␍": "\r", "⇥": "\t", "␣": " "}
_SYMBOLS = str.maketrans({"\n": "↵", "\r": "␍", "\t": "⇥"})


def unescape(typed: str) -> str:
    r"""Reads \n, \r, \t and \\. Any other backslash stays, so `C:\Users` needs no care."""
    return re.sub(r"\\([nrt\\])", lambda found: _ESCAPES[found[1]], typed)


def visible(text: str) -> str:
    """Text on one line, with symbols for line breaks, tabs and spaces at either edge."""
    leading = len(text) - len(text.lstrip(" "))
    return ("␣" * leading + text.strip(" ")).ljust(len(text), "␣").translate(_SYMBOLS)


def editable(text: str) -> str:
    """Like `visible`, with backslashes added wherever `from_editable` would otherwise misread it."""
    return visible(re.sub(r"[↵␍⇥␣]|\\(?=[nrt\\↵␍⇥␣\n\r\t]| +\Z)", r"\\\g<0>", text))


def from_editable(typed: str) -> str:
    """Reads both the escapes and the symbols."""
    return re.sub(
        r"\\([nrt\\↵␍⇥␣])|[↵␍⇥␣]",
        lambda found: _ESCAPES.get(found[1], found[1]) if found[1] else _MEANINGS[found[0]],
        typed,
    )
