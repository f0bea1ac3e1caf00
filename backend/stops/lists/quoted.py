"""Keywords in quotes: as text-generation-webui takes them, as code lists them, or one a line."""

import ast
import re
import warnings

from backend.stops.notation import unescape

_STRING = r"""  "(?:[^"\\\n]|\\.)*+"  |  '(?:[^'\\\n]|\\.)*+'  |  “[^“”\n]*+”  """
_STRINGS = re.compile(_STRING, re.VERBOSE)
# Spreadsheets put a semicolon or a tab between cells, and leave empty ones.
_SEPARATOR = r"[ ]*+[,;\t\n][\s,;]*+"
_LIST = re.compile(rf"(?:{_STRING}) (?:{_SEPARATOR} (?:{_STRING}))*+ [\s,;]*+", re.VERBOSE)


def read(text: str) -> list[str]:
    """The strings, if the whole text is a list of them, with or without brackets. Otherwise none."""
    text = text.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1].strip()
    if not _LIST.fullmatch(text):
        return []
    return [value for string in _STRINGS.findall(text) if (value := _value_of(string))]


def read_several(text: str) -> list[str]:
    """Like `read`, for text that may as well be one keyword that has quotes."""
    return [] if _STRINGS.fullmatch(text.strip()) else read(text)


def _value_of(string: str) -> str:
    inside = string[1:-1]
    if "\\" not in inside:
        return inside
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(string))
    except (SyntaxError, ValueError):  # curly quotes, or a backslash that starts no escape, as in C:\Users
        return unescape(inside)
