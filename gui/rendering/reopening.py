"""Lets the parser start in the middle of a reply, even in mid-line in code in a list in a quote.

The text is parsed behind a few made-up lines that open those blocks again. The character `SEAM` marks where
the made-up text ends, and what came before it is then taken out of the parser's tokens. For example, code
that goes on within a quote is parsed as:

    > ```python
    > -SEAM
    > the_next_line()
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from backend.markdown.fences import SEAM, language_of, leads_into_code
from backend.markdown.tables import cell_spans
from gui.rendering.nodes import first_line_of

# The indentation, quote marks and list markers with which a line starts.
_BLOCK_MARKS = re.compile(r"(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])(?=\s|$)){0,100}")
_LIST_MARKER_CHARACTER = re.compile(r"[^ \t>]")


@dataclass(frozen=True)
class Reopening:
    text: str = ""  # made up, to be parsed ahead of the real text
    item_numbers: tuple[tuple[int, int], ...] = ()  # each numbered item's line in `text`, and its number


@dataclass(frozen=True)
class Cut:
    """The place at which parsing will start again."""

    lines: Sequence[str]
    line: int  # the index of the line that the cut is in, or before
    text_before: str | None = None  # for a cut within the line, the part of it that comes first


def reopening_at(cut: Cut, open_blocks: list[SyntaxTreeNode]) -> Reopening:
    """`open_blocks` go from the outermost to the innermost."""
    is_between_lines = cut.text_before is None
    if is_between_lines and not open_blocks:
        return Reopening()

    # Blocks that start on the same line are all opened by one made-up line, that of the innermost.
    innermost_by_line = {}
    number_by_line = {}
    for block in open_blocks:
        innermost_by_line[first_line_of(block)] = block
        if "number" in block.meta:
            number_by_line[first_line_of(block)] = block.meta["number"]

    openers = []
    item_numbers = []
    for made_up_line, (real_line, block) in enumerate(innermost_by_line.items()):
        openers.append(_opener(block, cut).replace(SEAM, ""))
        if real_line in number_by_line:
            item_numbers.append((made_up_line, number_by_line[real_line]))

    text = "\n".join(openers) + SEAM
    if is_between_lines:
        text += "\n"
    return Reopening(text, tuple(item_numbers))


def _opener(block: SyntaxTreeNode, cut: Cut) -> str:
    """Text that opens the block, and ends where the seam would count as the block's content."""
    first_line = first_line_of(block)
    found = _BLOCK_MARKS.match(cut.lines[first_line])
    assert found
    marks = found[0]
    margin = _LIST_MARKER_CHARACTER.sub(" ", marks)  # what the block's later lines start with

    match block.type:
        case "fence":
            return _fence_opener(block, cut, marks, margin)
        case "table" if cut.line > first_line + 1:
            return _table_opener(first_line, cut, margin)
        case "verbatim":  # JSON without a fence, which goes on for as long as its lines are indented
            return f"{marks}{{\n{margin} "
        case "heading" | "display_formula":
            return f"{marks}{block.markup} "
        case "paragraph" | "code_block" | "table":
            return marks
        case "hr":
            return ""

    # A quote, a list or an item. It is given a heading to hold, as the next line would join a paragraph.
    space = "" if marks.endswith(" ") else " "
    return f"{marks}{space}# -"


def _fence_opener(fence: SyntaxTreeNode, cut: Cut, marks: str, margin: str) -> str:
    """The parser pairs up the fences within a fence, so it has to be in the same state for that too."""
    opener = f"{marks}{fence.markup}{language_of(fence.info)}\n{margin}"
    if any(cut.line in inner_lines for inner_lines in fence.meta["inner_fences"]):
        return f"{opener}{fence.markup}inner\n{margin}"

    # Whether bare backticks open an inner fence depends on the line before them. A blank line stands for
    # one after which they can, and a dash for one after which they cannot.
    line_before = cut.lines[cut.line - 1].lstrip("> ")
    return opener if leads_into_code(line_before) else f"{opener}-"


def _table_opener(first_line: int, cut: Cut, margin: str) -> str:
    """The real header and the rule under it, and then a row that is empty up to the cell with the cut."""
    header = cut.lines[first_line]
    rule = cut.lines[first_line + 1]
    cells_before = 0
    if cut.text_before is not None:
        cells_before = len(cell_spans(cut.text_before.lstrip("> \t") + SEAM)) - 1
    return f"{header}\n{rule}\n{margin}|{'|' * cells_before}"


def without_reopening(tokens: list[Token]) -> list[Token]:
    """Takes out the made-up text, and marks the blocks that it opened as resumed."""
    seam_index = next((index for index, token in enumerate(tokens) if SEAM in token.content), None)
    if seam_index is None:
        return tokens
    _remove_up_to_seam(tokens[seam_index])

    unwanted: set[int] = set()
    for index, token in enumerate(tokens[: seam_index + 1]):
        token.meta["is_resumed"] = True
        is_text = token.type == "inline" and not token.meta.get("is_cell")
        holds_nothing_real = index < seam_index or not token.content
        if is_text and holds_nothing_real:
            unwanted |= {index - 1, index, index + 1}  # with the start and end of its paragraph or heading
    return [token for index, token in enumerate(tokens) if index not in unwanted]


def _remove_up_to_seam(token: Token) -> None:
    made_up, _, real = token.content.partition(SEAM)
    removed_lines = made_up.count("\n")
    if real.startswith("\n"):
        real = real[1:]
        removed_lines += 1

    token.content = real
    if token.type == "fence":
        token.meta["first_line"] += removed_lines


def is_resumed(block: SyntaxTreeNode) -> bool:
    """Whether the block began before the text that was parsed."""
    return bool(block.meta.get("is_resumed"))
