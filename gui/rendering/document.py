"""Keeps a document in step with Markdown that grows."""

import re

from markdown_it.tree import SyntaxTreeNode
from PySide6.QtGui import QTextBlockFormat, QTextCharFormat, QTextCursor, QTextDocument

from gui.rendering.blocks import BlockWriter
from gui.rendering.inline import PARSER
from gui.theme import Colors

# The last block can still join the one before it, as "2" does when it becomes "2. item".
_OPEN_BLOCKS = 2


class MarkdownDocument:
    """Redraws only the last blocks, which can still change."""

    _settled_position: int
    _settled_formats: tuple[QTextBlockFormat, QTextCharFormat]
    _block_is_unused: bool

    def __init__(self, document: QTextDocument, colors: Colors) -> None:
        self._document, self._colors = document, colors
        document.setUndoRedoEnabled(False)
        self._reset()

    def show(self, markdown: str) -> None:
        markdown = re.sub(r"\r\n?", "\n", markdown)
        if not markdown.startswith(self._settled_source):
            self._reset()
        open_source = markdown[len(self._settled_source) :]
        blocks = SyntaxTreeNode(PARSER.parse(open_source)).children
        cursor = QTextCursor(self._document)
        cursor.beginEditBlock()  # one layout pass for the whole change
        cursor.setPosition(self._settled_position)
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        # Removing text can hand the last settled block the format of a removed one.
        cursor.setBlockFormat(self._settled_formats[0])
        cursor.setBlockCharFormat(self._settled_formats[1])
        writer = BlockWriter(cursor, self._colors, self._block_is_unused)
        for index, block in enumerate(blocks):
            if index and index == len(blocks) - _OPEN_BLOCKS and block.map:
                self._settled_source += "".join(
                    f"{line}\n" for line in open_source.split("\n")[: block.map[0]]
                )
                self._settled_position, self._block_is_unused = cursor.position(), writer.block_is_unused
                self._settled_formats = cursor.blockFormat(), cursor.blockCharFormat()
            writer.write(block)
        cursor.endEditBlock()

    def _reset(self) -> None:
        self._settled_source = ""
        self._settled_position = 0
        self._settled_formats = QTextBlockFormat(), QTextCharFormat()
        self._block_is_unused = True
