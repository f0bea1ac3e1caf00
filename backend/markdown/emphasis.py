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
_NO_MARK = re.compile(r"\*{7,}|_{4,}|~{3,}|__[a-z_]{1,60}__")
# Asterisks that open nothing, as they have a meaning of their own.
_OPERATOR_OR_WILDCARD = re.compile(
    r"""
      (?<=[)\]]) \*++ (?:[\d(-]|[a-zA-Z]\b)  # (a+b)**2, v[i]*n
    | \* [)\]},;]                            # (char *), SELECT *, name
    | (?<=[./]) \* [./?$\\]                   # src/*.py, a.*?
    | (?<=\.) (?<![^\s^(]\.) \* (?!\*)       # .*name, where the dot ends no sentence
    | \*/ [^*]*+ (?<=/)\*                    # */build/*, and from one /* comment */ to the next
    """,
    re.VERBOSE,
)
_ENCLOSURES = {"()", "[]", "{}", "''", '""', "//"}  # as in COUNT(*) and src/**/a.py
# One word that ** has opened, up to the place that is being read.
_OPEN_BOLD_WORD = re.compile(r"(?<![\w)\]])\*\*[^\s*]+\Z")
_LONGEST_WORD = 40
_LONGEST_USUAL_RUN = 3  # bold and italic at once
_UNPAIRED = -1  # in the place of the index of the delimiter that closes this one
# Thai, Lao, Myanmar, Khmer, and the Chinese, Japanese and Korean scripts with their punctuation.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\ufe30-\ufe4f"
    "\uff00-\uffef\U00020000-\U0003ffff]"
)


def not_a_mark(state: StateInline, silent: bool) -> bool:
    """Keeps what `_NO_MARK` matches from the rules for emphasis and strikethrough."""
    found = _NO_MARK.match(state.src, state.pos, state.posMax)
    return found is not None and keep_as_text(state, found.end(), silent)


def asterisks(state: StateInline, silent: bool) -> bool:
    """Lists each asterisk as a delimiter. The parser's own later steps pair them up."""
    run = _ASTERISKS.match(state.src, state.pos, state.posMax)
    if silent or not run:
        return False
    length = len(run[0])
    can_open, can_close = _roles(state, run.start(), run.end())
    for _ in range(length):
        state.push("text", "", 0).content = "*"
        token_index = len(state.tokens) - 1
        state.delimiters.append(Delimiter(ord("*"), length, token_index, _UNPAIRED, can_open, can_close))
    state.pos = run.end()
    return True


def _roles(state: StateInline, start: int, end: int) -> tuple[bool, bool]:
    """Whether a run of asterisks can open emphasis, and whether it can close it."""
    length = end - start
    before = state.src[start - 1] if start else " "
    after = state.src[end] if end < state.posMax else " "
    if before + after in _ENCLOSURES:
        return False, False

    can_open = _can_open(before, after) and not _OPERATOR_OR_WILDCARD.match(state.src, start, state.posMax)
    can_close = _can_close(before, length, after)
    if length == 2 and _OPEN_BOLD_WORD.search(state.src, max(0, start - _LONGEST_WORD), start):
        can_close = True  # the second pair in **A**1 ends the bold text, though it looks like a power
    if length > _LONGEST_USUAL_RUN:
        # Most such runs hide something, as in ****1234. Only two equal ones around words are emphasis.
        last = state.delimiters[-1] if state.delimiters else None
        follows_equal_opening = last is not None and last.open and last.length == length
        return can_open and after.isalpha(), can_close and follows_equal_opening
    return can_open, can_close


def _can_open(before: str, after: str) -> bool:
    """`before` and `after` are the characters on either side of the run."""
    if after.isspace():
        return False
    if _UNSPACED.match(before) or _UNSPACED.match(after):
        return True
    if _is_operand(before):
        return False
    return not _is_punctuation(after) or before.isspace() or _is_punctuation(before)


def _can_close(before: str, length: int, after: str) -> bool:
    if before.isspace() or before in "([{":
        return False
    if _UNSPACED.match(before) or _UNSPACED.match(after):
        return True
    if _is_operand(before) or before in ")]":
        is_product = length == 1 and (_is_operand(after) or after == "(")
        if is_product or after.isdigit():  # a*b, or x**2
            return False
    # Bold may end between punctuation and a word, as in **Note:**text.
    return length > 1 or not _is_punctuation(before) or after.isspace() or _is_punctuation(after)


def _is_operand(character: str) -> bool:
    """A digit, or a Latin, Greek or Cyrillic letter."""
    return character.isalnum() and (character < "\u0530" or "\u1e00" <= character < "\u2200")


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"
