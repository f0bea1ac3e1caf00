"""Cuts long blocks into pieces, so that a growing one need not be drawn again from its start.

Where a block is cut depends only on the text before the cut. So a reply is cut in the same places
however it arrives, and parsing can begin again at any piece with that piece's `Carry`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from markdown_it.tree import SyntaxTreeNode

from backend.markdown import PARSER
from gui.rendering.code import highlight, lexer_for
from gui.rendering.tables import Columns, TableRoom

_CODE_LINES, _TABLE_ROWS, _LIST_ITEMS, _PARAGRAPH = 8, 5, 3, 1500
_SENTENCE_END = re.compile(r"(\n|[.!?] |[。！？])(?=[^\W\d_])")
_LETTER = re.compile(r"(?<= )(?=[^\W\d_])|(?=[\u2e80-\ud7ff])")


@dataclass(frozen=True)
class Carry:
    continues: bool = False
    opening: str = ""  # the fence, or the table's first two lines
    code_before: str = ""  # what the lexer must read again, as a string or a comment is still open
    columns: Columns = field(default_factory=Columns)
    number: int | None = None


@dataclass(frozen=True)
class Piece:
    node: SyntaxTreeNode
    offset: int  # in the source
    carry: Carry
    parts: list[SyntaxTreeNode] = field(default_factory=list)  # rows, items, or a paragraph's text
    code: list[tuple[str, str]] = field(default_factory=list)
    lacks_lexer: bool = False


def cut(source: str, carry: Carry, room: TableRoom) -> list[Piece]:
    text = carry.opening + source
    pieces: list[Piece] = []
    line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text)), len(text)]
    for node in SyntaxTreeNode(PARSER.parse(text)).children:
        first, end = node.map or (0, 0)
        starts = [start - len(carry.opening) for start in line_starts[first : end + 1]]
        block = text[line_starts[first] : line_starts[end]]
        own = list(pieces_of(node, block, starts, Carry() if pieces else carry, room))
        pieces += [replace(own[0], offset=max(0, starts[0])), *own[1:]]
    return pieces


def pieces_of(
    node: SyntaxTreeNode, source: str, starts: list[int], carry: Carry, room: TableRoom
) -> Iterator[Piece]:
    """`starts` has the offset of each line of the block's `source`. Without it, the block stays whole."""
    match node.type:
        case "fence" | "code_block":
            return _code(node, source, starts if node.type == "fence" else [], carry)
        case "table":
            return _table(node, source, starts, carry, room)
        case "bullet_list" | "ordered_list":
            return _list(node, starts, carry)
        case "paragraph" if starts and len(source) > _PARAGRAPH:
            return _paragraph(node, source, starts[0], carry)
    return iter([Piece(node, 0, carry, node.children)])


def _code(node: SyntaxTreeNode, source: str, starts: list[int], carry: Carry) -> Iterator[Piece]:
    lines, language = node.content.removesuffix("\n").split("\n"), next(iter(node.info.lower().split()), "")
    step, lexer = _CODE_LINES if starts else len(lines), lexer_for(language)
    for first in range(0, len(lines), step):
        colored, still_open = highlight("\n".join(lines[first : first + step]), lexer, carry.code_before)
        yield Piece(node, starts[1 + first] if first else 0, carry, code=colored, lacks_lexer=lexer is None)
        carry = Carry(True, source[: starts[1] - starts[0]] if starts else "", still_open)


def _table(
    node: SyntaxTreeNode, source: str, starts: list[int], carry: Carry, room: TableRoom
) -> Iterator[Piece]:
    header, *rows = (row for section in node.children for row in section.children)
    step = _TABLE_ROWS if starts else max(1, len(rows))
    if not carry.continues:
        carry = Carry(columns=room.columns_for([header, *rows[:_TABLE_ROWS]], is_cut=len(rows) > step))
    for first in range(0, max(1, len(rows)), step):
        yield Piece(node, starts[2 + first] if first else 0, carry, [header, *rows[first : first + step]])
        carry = replace(carry, continues=True, opening=source[: starts[2] - starts[0]] if starts else "")


def _list(node: SyntaxTreeNode, starts: list[int], carry: Carry) -> Iterator[Piece]:
    number = int(node.attrs.get("start", 1)) if carry.number is None else carry.number
    items, step = node.children, _LIST_ITEMS if starts else len(node.children)
    for first in range(0, len(items), step):
        line = (items[first].map or (0, 0))[0] - (node.map or (0, 0))[0]
        own = Carry(carry.continues or first > 0, number=number + first)
        yield Piece(node, starts[line] if first else 0, own, items[first : first + step])


def _paragraph(node: SyntaxTreeNode, source: str, offset: int, carry: Carry) -> Iterator[Piece]:
    start = 0
    while start < len(source):
        limit = start + 2 * _PARAGRAPH
        found = _SENTENCE_END.search(source, start + _PARAGRAPH, limit) or _LETTER.search(source, limit)
        end = found.end() if found and start + _PARAGRAPH < found.end() < len(source) else len(source)
        inline = SyntaxTreeNode(PARSER.parseInline(source[start:end].strip()))
        yield Piece(node, offset + start, carry, inline.children)
        start, carry = end, Carry(True)
