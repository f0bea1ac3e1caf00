"""The copy button on each code card of a reply."""

from bisect import bisect_right
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextBlock
from PySide6.QtWidgets import QTextBrowser

from gui.rendering.properties import CODE_LANGUAGE, IS_CODE, LINE_BREAK
from gui.views.widgets import CopyButton, discard, styled

_SIZE, _GAP = 26, 4


def continues_card(block: QTextBlock) -> bool:
    style = block.blockFormat()
    return block.isValid() and style.hasProperty(IS_CODE) and not style.hasProperty(CODE_LANGUAGE)


class CodeCopyButtons:
    def __init__(self, view: QTextBrowser, headers: list[int]) -> None:
        """`headers` is the document's own list of where its cards start."""
        self._view, self._headers = view, headers
        self._buttons: list[CopyButton] = []
        self._carried = -1

    def place(self, first_changed: int) -> None:
        buttons = self._buttons
        while len(buttons) > len(self._headers):
            discard(buttons.pop())
        for index in range(min(first_changed, len(buttons)), len(self._headers)):
            if index == len(buttons):
                buttons.append(styled(CopyButton("Copy code", partial(self._code, index), _SIZE), "on-card"))
                buttons[index].setParent(self._view.viewport())
                buttons[index].setCursor(Qt.CursorShape.ArrowCursor)
                buttons[index].show()
            self._move(index, self._home(index))
        self.keep_in_sight()

    def keep_in_sight(self) -> None:
        """The button of a card whose top has scrolled away stays at the top of the screen."""
        if not self._buttons:
            return
        top = self._view.visibleRegion().boundingRect().top() + _GAP
        index = bisect_right(range(len(self._buttons)), top, key=self._home) - 1
        if index != self._carried and 0 <= self._carried < len(self._buttons):
            self._move(self._carried, self._home(self._carried))
        self._carried = index
        if index >= 0:
            block = self._view.cursorForPosition(QPoint(0, top + _SIZE)).block()
            is_on_card = continues_card(block) or block.position() == self._headers[index]
            self._move(index, top if is_on_card else self._home(index))

    def _move(self, index: int, top: int) -> None:
        self._buttons[index].move(self._view.viewport().width() - _SIZE - _GAP, top)

    def _home(self, index: int) -> int:
        document = self._view.document()
        header = document.findBlock(self._headers[index])
        return round(document.documentLayout().blockBoundingRect(header).top()) + _GAP

    def _code(self, index: int) -> str:
        block, pieces = self._view.document().findBlock(self._headers[index]).next(), []
        while continues_card(block):
            pieces.append(block.text().replace(LINE_BREAK, "\n"))
            block = block.next()
        return "\n".join(pieces)
