"""Blocks whose lines are taken as they are: code, JSON without a fence, and displayed formulas."""

import re

from markdown_it.rules_block import StateBlock

from backend.markdown.lines import has_left_container, line_text

# A noncharacter. A caller that parses a text in parts marks with it where a made-up start ends.
SEAM = "\ufdd2"

_FENCE = re.compile(r"(`{3,40}+(?=[^`]*$)|~{3,40}+(?!~))(.*)")
_MARKDOWN_NAMES = {"markdown", "md", "mdx", "gfm"}
_JSON_START = re.compile(r'[\[{]$|(?:\[\s*)?\{\s*"[^"]*"\s*:|\[\s*\{$')
# Outside its strings and comments, a line of JSON has no words but single values. It may be cut anywhere.
_JSON_LINE = re.compile(
    r"""
    (?=["\[\]{}])
    (?: "(?:[^"\\]|\\.?)*+"?  # a string
      | [:,\[] \s*+ [\w.+-]*+  # a number, or a word such as true
      | [\]{}\s]
      | //.*
    )*+ \W?
    """,
    re.VERBOSE,
)
# How a command, a path or a setting starts, and a sentence does not.
_CODE_START = re.compile(r"[a-z$./{<]|[\w-]+[=/]", re.ASCII)
_FORMULA_ENDS = {"$$": "$$", "\\[": "\\]"}


def language_of(info: str) -> str:
    """`info` is what follows the marks that open a fence."""
    return next(iter(info.lower().split()), "")


def fence(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Models put a README in a fence no longer than those in it, so Markdown's own fences are paired up.

    The token's `inner_fences` are the ranges of lines that lie within those.
    """
    opening = _FENCE.match(line_text(state, first))
    if not opening or state.is_code_block(first):
        return False
    if silent:
        return True
    marks, info = opening.groups()
    holds_markdown = language_of(info) in _MARKDOWN_NAMES
    inner_fences: list[range] = []
    is_in_inner_fence = is_closed = False
    line = first + 1
    while line < end and not has_left_container(state, line):
        text = line_text(state, line)
        if text.startswith(marks) and not state.is_code_block(line):
            is_bare = not text.strip(marks[0])
            if is_in_inner_fence and is_bare:
                inner_fences[-1] = range(inner_fences[-1].start, line + 1)
                is_in_inner_fence = False
            elif holds_markdown and not is_in_inner_fence and _opens_inner_fence(state, line, end):
                inner_fences.append(range(line + 1, end + 1))
                is_in_inner_fence = True
            elif is_bare:
                is_closed = True
                break
        line += 1
    state.line = line + is_closed
    token = state.push("fence", "code", 0)
    token.markup = marks
    token.info = info.strip()
    token.content = state.getLines(first + 1, line, state.sCount[first], True)
    token.map = [first, state.line]
    token.meta = {"first_line": first + 1, "inner_fences": inner_fences, "is_closed": is_closed}
    return True


def leads_into_code(line: str) -> bool:
    """Whether a fence without a language is likely to open after this line of Markdown."""
    return not line.removesuffix(SEAM).strip() or line.rstrip().endswith(":")


def _opens_inner_fence(state: StateBlock, line: int, end: int) -> bool:
    found = _FENCE.match(line_text(state, line))
    if not found or found[2]:
        return found is not None
    has_code_next = line + 1 < end and bool(_CODE_START.match(line_text(state, line + 1)))
    return has_code_next and leads_into_code(line_text(state, line - 1))


def bare_json(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Read as a paragraph, it would lose backslashes and asterisks."""
    opening = line_text(state, first)
    if not (_JSON_START.match(opening) and _JSON_LINE.fullmatch(opening)) or state.is_code_block(first):
        return False
    if silent:
        return True
    last = first
    for line in range(first + 1, end):
        if state.isEmpty(line):
            continue
        is_inside = state.sCount[line] > state.sCount[first]
        follows_on = line == last + 1 and _JSON_LINE.fullmatch(line_text(state, line))
        if has_left_container(state, line) or not (is_inside or follows_on):
            break
        last = line
    state.line = last + 1
    token = state.push("verbatim", "pre", 0)
    token.content = state.getLines(first, state.line, state.blkIndent, False)
    token.map = [first, state.line]
    return True


def display_formula(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Lines of a formula can look like a list or a table. An open one ends at a blank line."""
    opening = line_text(state, first)
    closing = _FORMULA_ENDS.get(opening[:2])
    if closing is None or state.is_code_block(first) or closing in opening[1:-2]:
        return False
    if silent:
        return True
    lines = [opening]
    is_closed = closing in opening[2:]
    while not is_closed and first + len(lines) < end and not state.isEmpty(first + len(lines)):
        lines.append(line_text(state, first + len(lines)))
        is_closed = closing in lines[-1]
    state.line = first + len(lines)
    token = state.push("display_formula", "", 0)
    token.content = "\n".join(lines)
    token.markup = opening[:2]
    token.map = [first, state.line]
    return True
