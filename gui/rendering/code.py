"""Syntax colours."""

from collections.abc import Iterator
from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from pygments.util import ClassNotFound

_LONGEST_HIGHLIGHTED = 50_000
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


@lru_cache(maxsize=32)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None


def highlight(code: str, language: str) -> Iterator[tuple[str, str]]:
    """Pieces that add up to `code`, each with the name of its theme colour."""
    lexer = _lexer(language) if len(code) <= _LONGEST_HIGHLIGHTED else None
    tokens = list(lexer.get_tokens(code)) if lexer else []
    # Lexers that work line by line drop an unfinished last line.
    if "".join(text for _, text in tokens) != code:
        tokens = [(Token.Text, code)]
    for kind, text in tokens:
        yield text, next((name for parent, name in _COLOR_NAMES if kind[: len(parent)] == parent), "text")
