"""Markdown as models write it."""

import re
from html import escape
from itertools import filterfalse, takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, list_block, table
from markdown_it.rules_inline import StateInline

# Markdown would read 2*3*4 and __init__ as emphasis, and drop characters that matter.
_NOT_EMPHASIS = re.compile(r"(?<=[\da-zA-Z)])\*(?=[\da-zA-Z(])|(?<=\d)\*\*(?=\d)|__[a-z_]+__")
_FORMULA = re.compile(
    r"\\\((?P<a>.{1,2000}?)\\\)|\\\[(?P<display_a>.{1,2000}?)\\\]|\$\$(?P<display_b>.{1,2000}?)\$\$"
    # A price has no closing $, or one that follows a space or leads into the next price or name.
    r"|(?<![A-Za-z0-9])\$(?P<b>(?=\S)(?:\\\$|[^$`\n]){1,2000}?(?<![\s\\])"
    r"| [^$`\n\d][^$`\n]*?[\\^_=][^$`\n]*? | \\[^$`\n]*? )"
    r"\$(?:(?![A-Za-z0-9{(])|(?=(?:th|s)\b))"
    r"|(?P<display_c>\\begin\{(equation|align|gather)\*?\}.{1,2000}?\\end\{\w+\*?\})",
    re.DOTALL,
)
_PROSE = re.compile(r"[^\\^_=]* [a-z]{3,} [^\\^_=]*")
# CommonMark's rule for where bold may begin fails beside CJK punctuation, and in "**Note:**text".
_BOLD = re.compile(r"\*\*(?=[^\s*])((?:[^*`\n]|`[^`\n]*`)+?)(?<![\s\\])\*\*(?!\*)")
_AS_WRITTEN = re.compile(r"(?<![A-Za-z])[A-Z]:\\\S+")  # a Windows path, whose backslashes escape nothing
_LINE_BREAK_TAG = re.compile(r"<br ?/?>")
_NOT_A_CELL_BORDER = re.compile(r"`[^`]*`|\$(?=[^\s\d])[^$]*(?<=\S)\$")
_MASK = "\ufdd2"
_ITEM = re.compile(r"(\d{1,9}[.)]|[-+*]) ")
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


def _path(state: StateInline, silent: bool) -> bool:
    found = _AS_WRITTEN.match(state.src, state.pos - 1, state.posMax) if state.pos else None
    if found:
        state.pending += "" if silent else found[0][1:].removesuffix("**")
        state.pos += len(found[0].removesuffix("**")) - 1
    return found is not None


def _bold(state: StateInline, silent: bool) -> bool:
    found = _BOLD.match(state.src, state.pos, state.posMax)
    if not found or silent or state.src[state.pos - 1 : state.pos] == "*":
        return False
    end, state.pos, state.posMax = state.posMax, found.start(1), found.end(1)
    state.push("strong_open", "strong", 1)
    state.md.inline.tokenize(state)
    state.push("strong_close", "strong", -1)
    state.pos, state.posMax = found.end(), end
    return True


def _table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """The usual rule cuts a cell at a | in code or a formula, and drops cells beyond the header's."""
    if silent or not table(state, first, end, True):
        return silent and table(state, first, end, True)
    source, count, borders = state.src, len(state.tokens), 0
    rows: list[str] = []
    for number in takewhile(lambda line: not state.isEmpty(line), range(first, end)):
        row = source[state.bMarks[number] : state.bMarks[number + 1]]
        row = _NOT_A_CELL_BORDER.sub(lambda span: re.sub(r"(?<!\\)\|", _MASK, span[0]), row)
        inner = [
            found.start()
            for found in re.finditer(r"(?<=[^\\])\|(?=.*\S)", row)
            if row[: found.start()].strip()
        ]
        borders = len(inner) if number == first else borders
        rows.append(
            "".join(_MASK if at in inner[borders:] else point for at, point in enumerate(row))
            if inner[borders:]
            else row
        )
    start, masked = state.bMarks[first], "".join(rows)
    state.src = source[:start] + masked + source[start + len(masked) :]
    is_table, state.src = table(state, first, end, silent), source
    for token in state.tokens[count:]:
        token.content = _LINE_BREAK_TAG.sub("\n", token.content.replace(_MASK, "|"))
    return is_table or table(state, first, end, silent)


def _list(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Models indent what is under "1." by two spaces, where the usual rule wants it in line with the text."""
    if silent or not (opening := _ITEM.match(state.src, state.bMarks[first] + state.tShift[first])):
        return list_block(state, first, end, silent)
    own, width, shift, count = state.sCount[first], 0, 0, len(state.tokens)
    indents: dict[int, int] = {}
    for line in filterfalse(state.isEmpty, range(first, end)):
        item = _ITEM.match(state.src, state.bMarks[line] + state.tShift[line])
        if (indent := state.sCount[line]) >= own + 2:
            shift = max(shift, own + width - indent)
            indents[line], state.sCount[line] = indent, indent + shift
        elif indent >= own and item and item[1][-1] == opening[1][-1]:  # another marker starts another list
            width, shift = len(item[0]), 0
        else:
            break
    is_list = list_block(state, first, end, silent)
    for line, indent in indents.items():
        state.sCount[line] = indent
    for fence in (token for token in state.tokens[count:] if token.type == "fence" and token.map):
        line = (fence.map or [0])[0]  # its code has lost as much indentation as the fence was given
        if line in indents and state.src.startswith(fence.markup, state.bMarks[line] + state.tShift[line]):
            last = line + 1 + len(re.findall(r".*\n|.+", fence.content))
            fence.content = state.getLines(line + 1, last, indents[line], True)
    return is_list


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
PARSER = _Parser("js-default", {"linkify": False, "breaks": True}).disable(
    ["image", "reference", "entity", "lheading"]
)
PARSER.inline.ruler.before("emphasis", "keep_as_text", _keep_as_text)
PARSER.inline.ruler.before("emphasis", "bold", _bold)
PARSER.inline.ruler.before("escape", "path", _path)
PARSER.block.ruler.at("table", _table, {"alt": ["paragraph"]})
PARSER.block.ruler.at("list", _list, {"alt": ["paragraph", "reference", "blockquote"]})
PARSER.inline.ruler.before("escape", "formula", _formula)
PARSER.block.ruler.before("table", "display_formula", _display_formula, {"alt": ["paragraph", "list"]})

# In a web page, a formula stays as it was written.
PARSER.add_render_rule("formula", lambda _, tokens, at, *__: f"<code>{escape(tokens[at].markup)}</code>")
PARSER.add_render_rule(
    "display_formula", lambda _, tokens, at, *__: f"<pre>{escape(tokens[at].content)}</pre>"
)
