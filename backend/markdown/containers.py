"""Lists and quotes."""

import re

from markdown_it.rules_block import StateBlock, blockquote, list_block
from markdown_it.token import Token

from backend.markdown.lines import line_text

# In the parser's levels, of which a quote takes one and a list two. Deeper marks are shown as text.
_DEEPEST = 20
_ITEM = re.compile(r"(\d{1,9}[.)]|[-+*]) ")
_LINE = re.compile(r".*\n|.+")
_LEAST_INDENT = 2  # of a line that belongs to the item above it


def quote(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    return (silent or state.level < _DEEPEST) and blockquote(state, first, end, silent)


def lenient_list(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Models indent what is under "1." by two spaces, where the usual rule wants it in line with the text."""
    if silent:
        return list_block(state, first, end, True)
    if state.level >= _DEEPEST:
        return False

    written_indents = _deepen_indents(state, first, end)
    first_token = len(state.tokens)
    is_list = list_block(state, first, end, False)
    for line, indent in written_indents.items():
        state.sCount[line] = indent

    for token in state.tokens[first_token:]:
        if token.type == "fence" and token.map and token.map[0] in written_indents:
            _restore_code_indents(state, token, fence_line=token.map[0])
    return is_list


def _restore_code_indents(state: StateBlock, fence: Token, fence_line: int) -> None:
    """A fence takes its own indent off its code, so one whose indent was deepened has taken too much."""
    if line_text(state, fence_line).startswith(fence.markup):
        code_start = fence_line + 1
        code_end = code_start + len(_LINE.findall(fence.content))
        fence.content = state.getLines(code_start, code_end, state.sCount[fence_line], True)


def _deepen_indents(state: StateBlock, first: int, end: int) -> dict[int, int]:
    """Moves what is under each item in line with its text, and gives those lines' indents as written."""
    first_marker = _item_at(state, first)
    if not first_marker:
        return {}
    list_kind = first_marker[-2:]  # the bullet, or the mark after the number, with its space
    list_indent = state.sCount[first]

    written_indents: dict[int, int] = {}
    marker_width = 0
    shift = 0
    for line in range(first, end):
        if state.isEmpty(line):
            continue
        indent = state.sCount[line]
        marker = _item_at(state, line)
        if indent >= list_indent + _LEAST_INDENT:
            shift = max(shift, list_indent + marker_width - indent)
            written_indents[line] = indent
            state.sCount[line] = indent + shift
        elif indent >= list_indent and marker[-2:] == list_kind and not _is_thematic_break(state, line):
            marker_width = len(marker)
            shift = 0
        else:
            break  # neither an item of this list nor a line under one
    return written_indents


def _item_at(state: StateBlock, line: int) -> str:
    """The marker and the space after it, if the line starts an item."""
    found = _ITEM.match(state.src, state.bMarks[line] + state.tShift[line])
    return found[0] if found else ""


def _is_thematic_break(state: StateBlock, line: int) -> bool:
    """A line such as "* * *" starts like an item, but is drawn as a line across the page."""
    marks = line_text(state, line).replace(" ", "")
    return len(marks) >= 3 and len(set(marks)) == 1
