"""Syntax colours."""

from functools import cache
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Token

from gui.rendering.background import background

# Some lexers take quadratic time or worse over a line, and no other thread runs meanwhile.
_LONGEST_LINE = 300
_LONGEST_CONTEXT = 3000
_COLOR_NAMES = (
    (Token.Comment, "muted"),
    (Token.Keyword, "accent_text"),
    (Token.Operator.Word, "accent_text"),
    (Token.String, "code_string"),
    (Token.Number, "code_number"),
    (Token.Name.Function, "code_name"),
    (Token.Name.Class, "code_name"),
    (Token.Name.Builtin, "code_name"),
    (Token.Name.Tag, "code_name"),
)


def _load_lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False, ensurenl=False)


def lexer_for(language: str) -> Lexer | None:
    """None while it is being loaded."""
    return background().result(_load_lexer, language if language in _languages() else "text")


@cache
def _languages() -> set[str]:
    return {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


def highlight(code: str, lexer: Lexer | None, before: str = "") -> tuple[list[tuple[str, str]], str]:
    """Stretches that add up to `code`, each with the name of its theme colour.

    It also gives what to pass as `before` with the lines that follow.
    """
    text = f"{before}{code}\n"
    has_long_line = max(map(len, code.split("\n"))) > _LONGEST_LINE
    tokens = list(lexer.get_tokens(text)) if lexer and not has_long_line else []
    if "".join(part for _, part in tokens) != text:
        return [(code, "text")], ""
    colors = [color for kind, part in tokens for color in [_color_of(kind)] * len(part)][len(before) : -1]
    stretches = []
    start = 0
    for color, same in groupby(colors):
        stretches.append((code[start : (start := start + len(list(same)))], color))
    is_open = tokens[-1][0][:2] in (Token.String, Token.Comment.Multiline)
    return stretches, text if is_open and len(text) < _LONGEST_CONTEXT else ""


@cache
def _color_of(kind: tuple[str, ...]) -> str:
    return next((name for parent, name in _COLOR_NAMES if kind[: len(parent)] == parent), "text")
