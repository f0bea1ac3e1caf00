r"""How keywords with invisible characters are typed and drawn: a line break is \n or ↵."""

import re

# Each symbol, and the character that it stands for.
SYMBOLS = {"↵": "\n", "␍": "\r", "⇥": "\t", "␣": " "}
# Each symbol that also has an escape, and that escape.
ESCAPED_SYMBOLS = {"↵": r"\n", "␍": r"\r", "⇥": r"\t"}

_AFTER_BACKSLASH = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_TO_SYMBOLS = str.maketrans({"\n": "↵", "\r": "␍", "\t": "⇥"})
_ESCAPE = r"\\([nrt\\])"
_ESCAPE_OR_SYMBOL = r"\\(?P<escaped>[nrt\\↵␍⇥␣])|[↵␍⇥␣]"
# A symbol that is meant as itself, or a backslash that would be read together with what follows it.
_NEEDS_BACKSLASH = r"[↵␍⇥␣]|\\(?=[nrt\\↵␍⇥␣\n\r\t]| +\Z)"


def unescape(typed: str) -> str:
    r"""Reads \n, \r, \t and \\. Any other backslash stays, so `C:\Users` needs no care."""
    return re.sub(_ESCAPE, lambda found: _AFTER_BACKSLASH[found[1]], typed)


def visible(text: str) -> str:
    """The text on one line, with symbols for line breaks, tabs and the spaces at either edge."""
    leading_spaces = len(text) - len(text.lstrip(" "))
    marked_at_start = "␣" * leading_spaces + text.strip(" ")
    marked_at_both_edges = marked_at_start.ljust(len(text), "␣")
    return marked_at_both_edges.translate(_TO_SYMBOLS)


def editable(text: str) -> str:
    """Like `visible`, with backslashes added wherever `from_editable` would otherwise misread it."""
    return visible(re.sub(_NEEDS_BACKSLASH, r"\\\g<0>", text))


def from_editable(typed: str) -> str:
    """Reads both the escapes and the symbols. A symbol after a backslash stands for itself."""
    return re.sub(_ESCAPE_OR_SYMBOL, _meaning, typed)


def _meaning(found: re.Match[str]) -> str:
    escaped = found["escaped"]
    if escaped:
        return _AFTER_BACKSLASH.get(escaped, escaped)
    return SYMBOLS[found[0]]
