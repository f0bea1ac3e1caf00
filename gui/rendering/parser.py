"""Markdown as models write it."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

# Markdown would read 2*3*4 and __init__ as emphasis, and drop characters that matter.
_NOT_EMPHASIS = re.compile(r"(?<=[\da-zA-Z)])\*(?=[\da-zA-Z(])|(?<=\d)\*\*(?=\d)|__[a-z_]+__")
_FORMULA = re.compile(
    r"\\\((?P<a>.{1,2000}?)\\\)|\\\[(?P<display_a>.{1,2000}?)\\\]|\$\$(?P<display_b>.{1,2000}?)\$\$"
    # A price has no closing $, or one that follows a space or leads into the next price or name.
    r"|(?<![A-Za-z0-9])\$(?P<b>[^\s$`][^$`\n]{0,2000}?(?<![\s\\])"
    r"| [^$`\n\d][^$`\n]*?[\\^_=][^$`\n]*? | \\[^$`\n]*? )"
    r"\$(?![A-Za-z0-9{(])",
    re.DOTALL,
)
_PROSE = re.compile(r"[^\\^_=]* [a-z]{3,} [^\\^_=]*")
_DISPLAY_ENDS = {"$$": "$$", "\\[": "\\]"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _keep_as_text(state: StateInline, silent: bool) -> bool:
    found = _NOT_EMPHASIS.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return found is not None


def _formula(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if not found or not found.lastgroup or (found["b"] and _PROSE.fullmatch(found["b"])):
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.markup, token.info = found[found.lastgroup], found[0], found.lastgroup
    state.pos = found.end()
    return True


def _display_formula(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Lines of a formula can look like a list or a table. An open one ends at a blank line."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    closing = _DISPLAY_ENDS.get(line(first)[:2])
    if closing is None or state.is_code_block(first) or closing in line(first)[2:-2]:
        return False
    lines = [line(first)]
    while closing not in "\n".join(lines)[2:] and first + len(lines) < end and line(first + len(lines)):
        lines.append(line(first + len(lines)))
    if not silent:
        token = state.push("display_formula", "", 0)
        token.content, token.map = "\n".join(lines), [first, first + len(lines)]
        state.line = first + len(lines)
    return True


# Without references and underlined headings, a block never depends on a much later line.
# Without entities, "&lt;" stays as written.
PARSER = _Parser("js-default", {"linkify": False}).disable(["image", "reference", "entity", "lheading"])
PARSER.inline.ruler.before("emphasis", "keep_as_text", _keep_as_text)
PARSER.inline.ruler.before("escape", "formula", _formula)
PARSER.block.ruler.before("table", "display_formula", _display_formula, {"alt": ["paragraph", "list"]})
