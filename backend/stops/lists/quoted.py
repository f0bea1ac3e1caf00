"""Keywords in quotes: as text-generation-webui takes them, as code lists them, or one a line."""

import ast
import re
import warnings

from backend.stops.notation import unescape

# In double quotes, single quotes or curly quotes.
_STRING = r"""  "(?:[^"\\\n]|\\.)*+"  |  '(?:[^'\\\n]|\\.)*+'  |  “[^“”\n]*+”  """
_STRINGS = re.compile(_STRING, re.VERBOSE)
# Spreadsheets put a semicolon or a tab between cells, and leave empty ones.
_SEPARATOR = r"[ ]*+[,;\t\n][\s,;]*+"
_LIST = re.compile(rf"(?:{_STRING}) (?:{_SEPARATOR} (?:{_STRING}))*+ [\s,;]*+", re.VERBOSE)


def read(text: str) -> list[str]:
    """The strings, if the whole text is a list of them, with or without brackets. Otherwise none."""
    text = text.strip()
    first_and_last = text[:1] + text[-1:]
    if first_and_last in ("[]", "()"):
        text = text[1:-1].strip()
    if not _LIST.fullmatch(text):
        return []
    values = map(_value_of, _STRINGS.findall(text))
    return [value for value in values if value]


def read_several(text: str) -> list[str]:
    """Like `read`, but gives none for a single string, whose quotes may well be part of the keyword."""
    return [] if _STRINGS.fullmatch(text.strip()) else read(text)


def _value_of(string: str) -> str:
    """The string without its quotes, and with its escapes read as Python reads them."""
    inside = string[1:-1]
    if "\\" not in inside:
        return inside
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(string))
    except (SyntaxError, ValueError):  # curly quotes, or a backslash that starts no escape, as in C:\Users
        return unescape(inside)
