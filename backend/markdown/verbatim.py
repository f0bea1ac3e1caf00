"""Blocks whose lines are taken as they are, though they have no fence: JSON and displayed formulas."""

import re

from markdown_it.rules_block import StateBlock

from backend.markdown.lines import has_left_container, line_text

# A bracket alone on its line, an object with its first key, or an array that opens an object.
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
_FORMULA_ENDS = {"$$": "$$", "\\[": "\\]"}


def bare_json(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Reads JSON that has no fence. As a paragraph, it would lose backslashes and asterisks."""
    opening = line_text(state, first)
    if not (_JSON_START.match(opening) and _JSON_LINE.fullmatch(opening)) or state.is_code_block(first):
        return False
    if silent:
        return True

    state.line = _last_line_of_json(state, first, end) + 1
    token = state.push("verbatim", "pre", 0)
    token.content = state.getLines(first, state.line, state.blkIndent, False)
    token.map = [first, state.line]
    return True


def _last_line_of_json(state: StateBlock, first: int, end: int) -> int:
    """A line belongs to the JSON if it is indented under it, or follows directly and looks like JSON."""
    last = first
    for line in range(first + 1, end):
        if state.isEmpty(line):
            continue
        is_indented = state.sCount[line] > state.sCount[first]
        follows_on = line == last + 1 and _JSON_LINE.fullmatch(line_text(state, line))
        if has_left_container(state, line) or not (is_indented or follows_on):
            break
        last = line
    return last


def display_formula(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Reads a formula that starts a line, before its lines can be taken for a list or a table.

    A formula that is never closed ends at a blank line.
    """
    opening = line_text(state, first)
    closing = _FORMULA_ENDS.get(opening[:2])
    if closing is None or state.is_code_block(first):
        return False
    if closing in opening[1:-2]:  # text follows it on the line, so it is part of a paragraph
        return False
    if silent:
        return True

    lines = [opening]
    is_closed = closing in opening[2:]
    line = first + 1
    while not is_closed and line < end and not state.isEmpty(line):
        lines.append(line_text(state, line))
        is_closed = closing in lines[-1]
        line += 1

    state.line = line
    token = state.push("display_formula", "", 0)
    token.content = "\n".join(lines)
    token.markup = opening[:2]
    token.map = [first, state.line]
    return True
