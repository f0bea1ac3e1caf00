"""Reads a reply an excerpt at a time, so that no step of drawing it takes long.

An excerpt may start anywhere, even in mid-line in code in a list in a quote. It is parsed behind a few
made-up lines that open those blocks again, and what these lines add is then taken out.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import islice

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from backend.markdown import block_tokens, number_items
from backend.markdown.fences import SEAM, language_of, leads_into_code
from backend.markdown.inline import FORMULA
from backend.markdown.tables import cell_spans
from gui.rendering.long_lines import LONGEST_LINE, break_before

# Most of the work goes into the characters that can make a token, so they have a limit of their own.
_COSTLY = re.compile(r"[*_~`\[\]|$<>\n\u200d]|\\[^a-zA-Z]|(?<!\S)(?:[-+]|\d+[.)])\s")
_MOST_COSTLY = 200
_MOST_COSTLY_IN_LINE = 800  # far more, as a cut within a line shows as a line break
_REST_OF_LINE = re.compile(r"\s{0,200}.{0,200}")  # past blank lines, which do not tell where a block ends

_BLOCK_MARKS = re.compile(r"(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])(?=\s|$)){0,100}")
_LIST_MARK = re.compile(r"[^ \t>]")
_CONTAINERS = {"root", "blockquote", "bullet_list", "ordered_list", "list_item"}
_SPAN = re.compile(rf"{FORMULA.pattern}|`[^`]+`|\*\*?[^\s*][^*]*\*\*?|\[[^\[\]]*\]\([^()]*\)", re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?] |[。！？]")


@dataclass(frozen=True)
class Reopening:
    text: str = ""
    numbers: tuple[tuple[int, int], ...] = ()  # each numbered item's line in the text, and its number


def excerpt_end(markdown: str, start: int) -> int:
    """An excerpt's last line is whole, or else long enough to tell what kind of line it is."""
    limit = min(start + LONGEST_LINE, len(markdown))
    end = _within_cost(markdown, start, limit, _MOST_COSTLY)
    if "\n" not in markdown[start:end]:
        second_line = markdown.find("\n", end, limit) + 1
        end = _within_cost(markdown, start, second_line or limit, _MOST_COSTLY_IN_LINE)
    rest = _REST_OF_LINE.match(markdown, end)
    assert rest
    return rest.end()


def _within_cost(markdown: str, start: int, end: int, most: int) -> int:
    """`end`, or less if there are more than `most` costly characters before it."""
    one_too_many = next(islice(_COSTLY.finditer(markdown, start, end), most, None), None)
    return one_too_many.start() if one_too_many else end


class Excerpt:
    """Blocks that began before it have `is_resumed` in their `meta`. Line numbers count the made-up lines."""

    def __init__(self, source: str, reopening: Reopening, is_last: bool) -> None:
        self._text = reopening.text + source
        self._lines = self._text.split("\n")
        self._made_up = len(reopening.text)
        self._first_line = reopening.text.count("\n")
        self._starts = [0, *(found.end() for found in re.finditer("\n", self._text)), len(self._text)]
        tokens = block_tokens(self._text, is_whole=is_last)
        number_items(tokens, dict(reopening.numbers))
        if reopening.text:
            tokens = _without_reopening(tokens)
        self.root = SyntaxTreeNode(tokens)

    def offset_of(self, line: int) -> int:
        return max(0, self._starts[line] - self._made_up)

    def forced_cut(self) -> tuple[int, Reopening, bool]:
        """For a block longer than an excerpt: an offset, how to go on there, and whether it is in a line."""
        last = len(self._lines) - 1
        if last == self._first_line:
            offset = _break_in_line(self._text[self._made_up :])
            return offset, self._reopening(self._blocks_at(last), last, offset), True
        filled = [line for line in range(self._first_line + 1, last + 1) if self._lines[line].strip()]
        # An empty last line belongs to no block, so a cut there would close an open fence.
        line = filled[-1] if filled else max(last - 1, self._first_line + 1)
        for block in self._blocks_at(line):
            if block.type not in _CONTAINERS and _lines_of(block).start > self._first_line:
                line = _lines_of(block).start  # this block may yet fit in an excerpt of its own
            elif block.type == "paragraph" and line - 1 > self._first_line:
                line -= 1  # which may turn out to be a table's header
        return self.offset_of(line), self.reopening_at(line), False

    def reopening_at(self, line: int) -> Reopening:
        blocks = [block for block in self._blocks_at(line) if _lines_of(block).start < line]
        if blocks and blocks[-1].type in ("bullet_list", "ordered_list"):
            # The item before stands for the list, and gives the count.
            blocks += filter(None, [_last_child_from(blocks[-1], line - 1)])
        return self._reopening(blocks, line, None)

    def _blocks_at(self, line: int) -> list[SyntaxTreeNode]:
        """Those that the line is in, from the outermost on."""
        blocks: list[SyntaxTreeNode] = []
        parent: SyntaxTreeNode | None = self.root
        while parent and parent.type in _CONTAINERS:
            parent = _last_child_from(parent, line)
            if parent is None or line not in _lines_of(parent):
                break
            blocks.append(parent)
        return blocks

    def _reopening(self, blocks: list[SyntaxTreeNode], line: int, offset: int | None) -> Reopening:
        """`offset` is that of a cut within the line."""
        # Blocks that start on one line are opened by one line, that of the innermost.
        by_line = {_lines_of(block).start: block for block in blocks}
        numbers = {_lines_of(block).start: block.meta["number"] for block in blocks if "number" in block.meta}
        openers = [self._opener(block, line, offset) for block in by_line.values()]
        text = "\n".join(opener.replace(SEAM, "") for opener in openers)
        if offset is None and not blocks:
            return Reopening()
        known = tuple((place, numbers[first]) for place, first in enumerate(by_line) if first in numbers)
        return Reopening(text + SEAM + ("\n" if offset is None else ""), known)

    def _opener(self, block: SyntaxTreeNode, line: int, offset: int | None) -> str:
        """Text that opens the block, and after which the seam is part of what it holds."""
        first = _lines_of(block).start
        found = _BLOCK_MARKS.match(self._lines[first])
        assert found
        marks = found[0]
        margin = _LIST_MARK.sub(" ", marks)  # what the block's later lines start with
        match block.type:
            case "fence":
                fence = f"{marks}{block.markup}{language_of(block.info)}\n{margin}"
                # The parser pairs up the fences within a fence, for which it also looks at the line before.
                if any(line in inner for inner in block.meta["inner_fences"]):
                    return f"{fence}{block.markup}inner\n{margin}"
                return fence if leads_into_code(self._lines[line - 1].lstrip("> ")) else f"{fence}-"
            case "table" if line > first + 1:
                column = 0 if offset is None else self._column_at(line, offset)
                return f"{self._lines[first]}\n{self._lines[first + 1]}\n{margin}|{'|' * column}"
            case "verbatim":
                return f"{marks}{{\n{margin} "
            case "heading" | "display_formula":
                return f"{marks}{block.markup} "
            case "paragraph" | "code_block" | "table":
                return marks
            case "hr":
                return ""
        return f"{marks}{'' if marks.endswith(' ') else ' '}# -"  # no later line can join a heading

    def _column_at(self, row: int, offset: int) -> int:
        before_cut = self._text[self._starts[row] : self._made_up + offset].lstrip("> \t")
        return len(cell_spans(before_cut + SEAM)) - 1


def _lines_of(block: SyntaxTreeNode) -> range:
    return range(*(block.map or (0, 0)))


def _last_child_from(parent: SyntaxTreeNode, line: int) -> SyntaxTreeNode | None:
    """The last one that starts on that line or before it."""
    count = bisect_right(parent.children, line, key=lambda child: _lines_of(child).start)
    return parent.children[count - 1] if count else None


def _break_in_line(line: str) -> int:
    """After a sentence or a word, and outside formulas, links and styles, where there is such a place."""
    middle = len(line) // 2
    spans = [range(found.start() + 1, found.end()) for found in _SPAN.finditer(line)]
    for pattern in (_SENTENCE_END, re.compile(" ")):
        for found in pattern.finditer(line, middle, len(line) - 1):
            if not any(found.end() in span for span in spans):
                return found.end()
    return break_before(line, len(line) - 1)


def _without_reopening(tokens: list[Token]) -> list[Token]:
    seam = next((index for index, token in enumerate(tokens) if SEAM in token.content), None)
    if seam is None:
        return tokens
    leaf = tokens[seam]
    made_up, _, rest = leaf.content.partition(SEAM)
    leaf.content = rest.removeprefix("\n")
    if leaf.type == "fence":
        leaf.meta["first_line"] += made_up.count("\n") + rest.startswith("\n")
    unwanted: set[int] = set()
    for index, token in enumerate(tokens[: seam + 1]):
        token.meta["is_resumed"] = True
        is_text = token.type == "inline" and not token.meta.get("is_cell")
        if is_text and (index < seam or not leaf.content):
            unwanted |= {index - 1, index, index + 1}  # with its paragraph or heading
    return [token for index, token in enumerate(tokens) if index not in unwanted]
