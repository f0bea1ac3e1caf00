"""Lists and quotes."""

import re

from markdown_it.rules_block import StateBlock, blockquote, list_block

from backend.markdown.lines import line_text

# In the parser's levels, of which a quote takes one and a list two. Deeper marks are shown as text.
_DEEPEST = 20
_ITEM = re.compile(r"(\d{1,9}[.)]|[-+*]) ")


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
        # A fence that was moved in has taken too much indentation from its code.
        if token.type == "fence" and token.map and token.map[0] in written_indents:
            line = token.map[0]
            if line_text(state, line).startswith(token.markup):
                count = len(re.findall(r".*\n|.+", token.content))
                token.content = state.getLines(line + 1, line + 1 + count, written_indents[line], True)
    return is_list


def _deepen_indents(state: StateBlock, first: int, end: int) -> dict[int, int]:
    """Moves what is under each item in line with its text, and gives those lines' indents as written."""
    opening = _item_at(state, first)
    written_indents: dict[int, int] = {}
    own_indent = state.sCount[first]
    marker_width = shift = 0
    for line in range(first, end if opening else first):
        if state.isEmpty(line):
            continue
        indent = state.sCount[line]
        item = _item_at(state, line)
        if indent >= own_indent + 2:
            shift = max(shift, own_indent + marker_width - indent)
            written_indents[line] = indent
            state.sCount[line] = indent + shift
        elif indent >= own_indent and item[-2:] == opening[-2:] and not _is_rule(state, line):
            marker_width = len(item)
            shift = 0
        else:
            break  # another marker starts another list
    return written_indents


def _item_at(state: StateBlock, line: int) -> str:
    """The marker and the space after it, if the line starts an item."""
    found = _ITEM.match(state.src, state.bMarks[line] + state.tShift[line])
    return found[0] if found else ""


def _is_rule(state: StateBlock, line: int) -> bool:
    marks = line_text(state, line).replace(" ", "")
    return len(marks) >= 3 and len(set(marks)) == 1
