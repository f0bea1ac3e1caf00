"""Keeps a document in step with Markdown that grows."""

import re
from dataclasses import dataclass, field

from PySide6.QtGui import QTextBlockFormat, QTextCharFormat, QTextCursor, QTextDocument

from gui.rendering.blocks import BlockWriter
from gui.rendering.pieces import Carry, cut
from gui.rendering.tables import TableRoom
from gui.theme import Colors

# Until it has two lines, the last piece can join the one before it, as "2" does on becoming "2. item".
_TWO_LINES = re.compile(r"\S.*\n\s*\S.*\n")
_WIDTH_STEP = 20


@dataclass(frozen=True)
class _Settled:
    """Where the part that can no longer change ends."""

    offset: int = 0  # in the source
    position: int = 0  # in the document
    carry: Carry = field(default_factory=Carry)
    block_format: QTextBlockFormat = field(default_factory=QTextBlockFormat)
    character_format: QTextCharFormat = field(default_factory=QTextCharFormat)
    block_is_unused: bool = True


class MarkdownDocument:
    """Redraws only the last pieces."""

    def __init__(self, document: QTextDocument, colors: Colors) -> None:
        self._document, self._colors = document, colors
        self._settled, self._source = _Settled(), ""
        self.code_headers: list[int] = []  # the position of each code card
        self.is_provisional = False  # a formula or a lexer is still on its way
        self.painted_end = -1  # no code card, rule or quote lies beyond this position
        self._room = TableRoom(document.defaultFont(), 680)
        document.setUndoRedoEnabled(False)

    def set_width(self, width: int) -> bool:
        """Says whether it must be shown again, for its tables."""
        room, width = self._room, width // _WIDTH_STEP * _WIDTH_STEP
        if is_stale := room.is_used and width != room.width:
            self._settled = _Settled()
        room.width = width
        return is_stale

    def show(self, markdown: str) -> int:
        """Gives how many code cards are still where they were."""
        if not markdown.startswith(self._source):
            self._settled = _Settled()
        self._source, start = markdown, self._settled
        pieces = cut(markdown[start.offset :], start.carry, self._room)
        cursor = QTextCursor(self._document)
        cursor.beginEditBlock()  # one layout pass for the whole change
        cursor.setPosition(start.position)
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        # Removing text can hand the last settled block the format of a removed one.
        cursor.setBlockFormat(start.block_format)
        cursor.setBlockCharFormat(start.character_format)
        while self.code_headers and self.code_headers[-1] >= start.position:
            self.code_headers.pop()
        unmoved = len(self.code_headers)
        writer = BlockWriter(cursor, self._colors, start.block_is_unused, self.code_headers, self._room)
        for index, piece in enumerate(pieces):
            is_certain = piece is not pieces[-1] or _TWO_LINES.search(markdown, start.offset + piece.offset)
            if index and is_certain and not writer.inline.is_provisional:
                formats = cursor.blockFormat(), cursor.blockCharFormat()
                offset = start.offset + piece.offset
                self._settled = _Settled(
                    offset, cursor.position(), piece.carry, *formats, writer.block_is_unused
                )
            writer.write(piece)
            if writer.needs_painting:
                self.painted_end, writer.needs_painting = cursor.position(), False
        cursor.endEditBlock()
        self.is_provisional = writer.inline.is_provisional
        return unmoved
