"""Code between fences, and the fences inside a fence that holds Markdown."""

import re

from markdown_it.rules_block import StateBlock

from backend.markdown.lines import has_left_container, line_text

# To parse a part of a long text, a caller puts made-up lines before it that open the blocks which it lies in.
# This noncharacter marks where they end.
SEAM = "\ufdd2"

_FENCE = re.compile(r"(?P<marks>`{3,40}+(?=[^`]*$)|~{3,40}+(?!~))(?P<info>.*)")
_MARKDOWN_NAMES = {"markdown", "md", "mdx", "gfm"}
# How a command, a path or a setting starts, and a sentence does not.
_CODE_START = re.compile(r"[a-z$./{<]|[\w-]+[=/]", re.ASCII)


def language_of(info: str) -> str:
    """`info` is what follows the marks that open a fence."""
    words = info.lower().split()
    return words[0] if words else ""


def fence(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Reads a block of code.

    Models put a README in a fence that is no longer than the fences in it, so the usual rule would end it
    too soon. In a fence that holds Markdown, the inner ones are therefore paired up. The token's
    `inner_fences` are the ranges of lines that lie within those.
    """
    opening = _FENCE.match(line_text(state, first))
    if not opening or state.is_code_block(first):
        return False
    if silent:
        return True

    marks, info = opening.groups()
    holds_markdown = language_of(info) in _MARKDOWN_NAMES
    code_end, is_closed, inner_fences = _find_end(state, first + 1, end, marks, holds_markdown)
    state.line = code_end + 1 if is_closed else code_end

    token = state.push("fence", "code", 0)
    token.markup = marks
    token.info = info.strip()
    token.content = state.getLines(first + 1, code_end, state.sCount[first], True)
    token.map = [first, state.line]
    token.meta = {"first_line": first + 1, "inner_fences": inner_fences, "is_closed": is_closed}
    return True


def _find_end(
    state: StateBlock, first: int, end: int, marks: str, holds_markdown: bool
) -> tuple[int, bool, list[range]]:
    """The line after the code, whether that line is a closing fence, and the inner fences on the way.

    Code that is never closed runs to the end of the text, or of the list item or quote that it is in.
    """
    inner_fences: list[range] = []
    is_in_inner_fence = False
    for line in range(first, end):
        if has_left_container(state, line):
            return line, False, inner_fences
        text = line_text(state, line)
        if not text.startswith(marks) or state.is_code_block(line):
            continue

        can_close = not text.strip(marks[0])
        if is_in_inner_fence:
            if can_close:
                inner_fences[-1] = range(inner_fences[-1].start, line + 1)
                is_in_inner_fence = False
        elif holds_markdown and _opens_inner_fence(state, line, end):
            inner_fences.append(range(line + 1, end + 1))  # shortened once it is closed
            is_in_inner_fence = True
        elif can_close:
            return line, True, inner_fences
    return end, False, inner_fences


def _opens_inner_fence(state: StateBlock, line: int, end: int) -> bool:
    """A fence without a language could also close the outer one, so the lines around it decide."""
    found = _FENCE.match(line_text(state, line))
    if not found:
        return False
    if found["info"]:
        return True
    has_code_next = line + 1 < end and bool(_CODE_START.match(line_text(state, line + 1)))
    return has_code_next and leads_into_code(line_text(state, line - 1))


def leads_into_code(line: str) -> bool:
    """Whether a fence without a language is likely to open after this line of Markdown."""
    is_blank = not line.removesuffix(SEAM).strip()
    return is_blank or line.rstrip().endswith(":")
