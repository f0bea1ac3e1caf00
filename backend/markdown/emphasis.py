"""Which asterisks mark emphasis.

CommonMark decides by the spaces and punctuation on either side. That fails in scripts that have no spaces,
and takes the asterisks out of `x**2 + y**2`, `COUNT(*)` and `src/*.py`.
"""

import re
import unicodedata

from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter

from backend.markdown.inline import keep_as_text

_ASTERISKS = re.compile(r"\*+")
# Longer runs than any mark, as in a blank to fill in, and names such as __init__.
_NO_MARK = re.compile(r"\*{4,}|_{4,}|~{3,}|__[a-z_]{1,60}__")
# Thai, Lao, Myanmar, Khmer, and the Chinese, Japanese and Korean scripts with their punctuation.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\ufe30-\ufe4f"
    "\uff00-\uffef\U00020000-\U0003ffff]"
)


def not_a_mark(state: StateInline, silent: bool) -> bool:
    found = _NO_MARK.match(state.src, state.pos, state.posMax)
    return found is not None and keep_as_text(state, found.end(), silent)


def asterisks(state: StateInline, silent: bool) -> bool:
    """Lists each asterisk as a delimiter. The parser's own later steps pair them up."""
    run = _ASTERISKS.match(state.src, state.pos, state.posMax)
    if silent or not run:
        return False
    length = len(run[0])
    before = state.src[run.start() - 1] if run.start() else " "
    after = state.src[run.end()] if run.end() < state.posMax else " "
    is_quoted = before == after and before in "'\""
    can_open = not is_quoted and _can_open(before, length, after)
    can_close = not is_quoted and _can_close(before, length, after)
    for _ in range(length):
        state.push("text", "", 0).content = "*"
        state.delimiters.append(Delimiter(ord("*"), length, len(state.tokens) - 1, -1, can_open, can_close))
    state.pos = run.end()
    return True


def _can_open(before: str, length: int, after: str) -> bool:
    if after.isspace() or after in ")]},;":
        return False
    if _UNSPACED.match(before) or _UNSPACED.match(after):
        return True
    if _is_operand(before) or (before in ")]" and (_is_operand(after) or after in "(-")):
        return False
    is_pattern = before in "./" or after == "/" if length == 1 else before == after == "/"
    if is_pattern or (before == "/" and after == "."):
        return False
    return not _is_punctuation(after) or before.isspace() or _is_punctuation(before)


def _can_close(before: str, length: int, after: str) -> bool:
    if before.isspace() or before in "([{":
        return False
    if _UNSPACED.match(before) or _UNSPACED.match(after):
        return True
    if _is_operand(before) or before in ")]":
        is_product = length == 1 and (_is_operand(after) or after == "(")
        if is_product or after.isdigit():
            return False
    is_label = length > 1 and before in ":.!?)"  # as in **Note:**text
    return is_label or not _is_punctuation(before) or after.isspace() or _is_punctuation(after)


def _is_operand(character: str) -> bool:
    """A digit, or a Latin, Greek or Cyrillic letter."""
    return character.isalnum() and (character < "\u0530" or "\u1e00" <= character < "\u2200")


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"
