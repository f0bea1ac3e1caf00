"""The copy button on each code card of a reply."""

import time
from bisect import bisect_right
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextBlock, QTextCursor

from gui.rendering.long_lines import as_typed
from gui.rendering.properties import CODE_LANGUAGE, IS_CODE
from gui.views.widgets import CopyButton, discard, styled
from gui.views.widgets.text_views import TextView

_SIZE = 26
_GAP = 4
_MOST_BUTTONS = 32  # more cards than fit on a screen


def continues_card(block: QTextBlock) -> bool:
    style = block.blockFormat()
    return block.isValid() and style.hasProperty(IS_CODE) and not style.hasProperty(CODE_LANGUAGE)


class CodeCopyButtons:
    """Of very many cards, only those around the screen have a button."""

    def __init__(self, view: TextView, headers: list[int]) -> None:
        """`headers` is the document's own list of where its cards start."""
        self._view = view
        self._headers = headers
        self._buttons: dict[int, CopyButton] = {}  # by the card's number
        self._carried = -1

    def place(self, first_changed: int = 0) -> None:
        for index in list(self._buttons):
            if index >= len(self._headers):
                discard(self._buttons.pop(index))
            elif index >= first_changed:
                self._move(index, self._home(index))
        self.keep_in_sight()

    def keep_in_sight(self) -> None:
        """The button of a card whose top has scrolled away stays at the top of the screen."""
        if not self._headers:
            return
        top = self._view.visibleRegion().boundingRect().top() + _GAP
        index = bisect_right(range(len(self._headers)), top, key=self._home) - 1
        self._give_buttons(max(0, min(index, len(self._headers) - _MOST_BUTTONS)))
        if index != self._carried and self._carried in self._buttons:
            self._move(self._carried, self._home(self._carried))
        self._carried = index
        if index >= 0:
            block = self._view.cursorForPosition(QPoint(0, top + _SIZE)).block()
            is_on_card = continues_card(block) or block.position() == self._headers[index]
            self._move(index, top if is_on_card else self._home(index))

    def _give_buttons(self, first: int) -> None:
        wanted = range(first, min(first + _MOST_BUTTONS, len(self._headers)))
        for index in self._buttons.keys() - wanted:
            discard(self._buttons.pop(index))
        for index in wanted:
            if index not in self._buttons:
                button = styled(CopyButton("Copy code", partial(self._code, index), _SIZE), "on-card")
                button.setParent(self._view.viewport())
                button.setCursor(Qt.CursorShape.ArrowCursor)
                button.show()
                self._buttons[index] = button
                self._move(index, self._home(index))

    def _move(self, index: int, top: int) -> None:
        self._buttons[index].move(self._view.viewport().width() - _SIZE - _GAP, top)

    def _home(self, index: int) -> int:
        document = self._view.document()
        header = document.findBlock(self._headers[index])
        return round(document.documentLayout().blockBoundingRect(header).top()) + _GAP

    def _code(self, index: int) -> str:
        document = self._view.document()
        # The card may still be being drawn. Rather a wait than half of the code.
        while self._last_block(index) == document.lastBlock() and not self._view.is_drawn:
            if not self._view.can_draw_more:
                time.sleep(0.01)  # for the thread that loads a lexer or draws a formula
            self._view.draw()
        first = document.findBlock(self._headers[index]).next()
        last = self._last_block(index)
        if not continues_card(first):
            return ""
        cursor = QTextCursor(first)
        cursor.setPosition(last.position() + last.length() - 1, QTextCursor.MoveMode.KeepAnchor)
        return as_typed(cursor.selectedText())

    def _last_block(self, index: int) -> QTextBlock:
        document = self._view.document()
        header = document.findBlock(self._headers[index]).blockNumber()
        is_last_card = index + 1 == len(self._headers)
        end = (
            document.blockCount()
            if is_last_card
            else document.findBlock(self._headers[index + 1]).blockNumber()
        )
        length = bisect_right(
            range(header + 1, end),
            False,
            key=lambda number: not continues_card(document.findBlockByNumber(number)),
        )
        return document.findBlockByNumber(header + length)
