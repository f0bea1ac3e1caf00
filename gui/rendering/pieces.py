"""Cuts long blocks into pieces, so that a growing one need not be drawn again from its start.

Where a block is cut depends only on the text before the cut. So a reply is cut in the same places
however it arrives, and parsing can begin again at any piece with that piece's `Carry`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from markdown_it.tree import SyntaxTreeNode

from backend.markdown.fences import language_of
from gui.rendering.code import highlight, lexer_for
from gui.rendering.excerpts import Excerpt
from gui.rendering.tables import Columns, TableRoom

_CODE_LINES = 8
_TABLE_ROWS = 5
_TABLE_CELLS = 60
_LIST_ITEMS = 3


@dataclass(frozen=True)
class Carry:
    """What a piece takes over from the earlier pieces of its block."""

    code_before: str = ""  # what the lexer must read again, as a string or a comment is still open
    columns: Columns = field(default_factory=Columns)


@dataclass(frozen=True)
class Piece:
    node: SyntaxTreeNode
    line: int  # in the excerpt
    continues: bool
    carry: Carry = field(default_factory=Carry)
    parts: list[SyntaxTreeNode] = field(default_factory=list)  # a header and rows, or items
    code: list[tuple[str, str]] = field(default_factory=list)
    lacks_lexer: bool = False


def is_resumed(node: SyntaxTreeNode) -> bool:
    return bool(node.meta.get("is_resumed"))


def pieces_of(excerpt: Excerpt, carry: Carry, room: TableRoom) -> Iterator[Piece]:
    """`carry` is that of the piece with which the excerpt starts."""
    for node in excerpt.root.children:
        yield from _cut(node, carry if is_resumed(node) else None, room, stays_whole=False)


def whole_piece(node: SyntaxTreeNode, room: TableRoom) -> Piece:
    """For a block within a list or a quote."""
    return next(_cut(node, None, room, stays_whole=True), Piece(node, 0, True))


def _cut(node: SyntaxTreeNode, carry: Carry | None, room: TableRoom, stays_whole: bool) -> Iterator[Piece]:
    match node.type:
        case "fence" | "code_block":
            return _code(node, carry or Carry(), stays_whole or node.type == "code_block")
        case "table":
            return _table(node, carry, room, stays_whole)
        case "bullet_list" | "ordered_list":
            return _list(node, stays_whole)
    return iter([Piece(node, _line_of(node), is_resumed(node))])


def _line_of(node: SyntaxTreeNode) -> int:
    return node.map[0] if node.map else 0


def _code(node: SyntaxTreeNode, carry: Carry, stays_whole: bool) -> Iterator[Piece]:
    lines = node.content.removesuffix("\n").split("\n")
    lexer = lexer_for(language_of(node.info))
    step = len(lines) if stays_whole else _CODE_LINES
    for first in range(0, len(lines), step):
        colored, still_open = highlight("\n".join(lines[first : first + step]), lexer, carry.code_before)
        line = node.meta["first_line"] + first if first else _line_of(node)
        yield Piece(node, line, first > 0 or is_resumed(node), carry, code=colored, lacks_lexer=lexer is None)
        carry = replace(carry, code_before=still_open)


def _table(node: SyntaxTreeNode, carry: Carry | None, room: TableRoom, stays_whole: bool) -> Iterator[Piece]:
    header, *rows = node.children
    rows = [row for row in rows if not is_resumed(row) or any(cell[0].content for cell in row.children)]
    most_rows = min(_TABLE_ROWS, _TABLE_CELLS // len(header.children))
    step = max(1, len(rows) if stays_whole else most_rows)
    if carry is None or not carry.columns.widths:
        is_cut = len(rows) > step or is_resumed(node)
        carry = Carry(columns=room.columns_for([header, *rows[:most_rows]], is_cut))
    for first in range(0, max(1, len(rows)), step):
        line = _line_of(rows[first] if first else node)
        yield Piece(node, line, first > 0 or is_resumed(node), carry, [header, *rows[first : first + step]])


def _list(node: SyntaxTreeNode, stays_whole: bool) -> Iterator[Piece]:
    items = [item for item in node.children if item.children or not is_resumed(item)]
    step = max(1, len(items)) if stays_whole else _LIST_ITEMS
    for first in range(0, len(items), step):
        line = _line_of(items[first] if first else node)
        yield Piece(node, line, first > 0 or is_resumed(node), parts=items[first : first + step])
