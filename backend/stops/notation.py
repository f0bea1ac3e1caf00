"""How keywords with invisible characters are typed and drawn."""

import re

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_SYMBOLS = str.maketrans({"\n": "↵", "\r": "␍", "\t": "⇥"})


def unescape(typed: str) -> str:
    r"""Reads \n, \r, \t and \\. Any other backslash stays, so `C:\Users` needs no care."""
    return re.sub(r"\\([nrt\\])", lambda found: _ESCAPES[found[1]], typed)


def visible(text: str) -> str:
    """Text on one line, with symbols for line breaks, tabs and spaces at either edge."""
    return re.sub(r"\A +| +\Z", lambda spaces: "␣" * len(spaces[0]), text).translate(_SYMBOLS)
