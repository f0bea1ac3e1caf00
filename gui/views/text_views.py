"""Selectable text that is as tall as its content."""

import math

from PySide6.QtCore import QMimeData, QSize, Qt, QUrl, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QTextCursor,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QTextBrowser

from gui.rendering.properties import CODE_PADDING, FORMULA_SOURCE, IS_CODE
from gui.theme import theme
from gui.views.widgets import add_action

# Paragraph ends, line breaks, and the marks around a table's cells.
_AS_PLAIN = str.maketrans({"\u2029": "\n", "\u2028": "\n", "\ufdd0": "\t", "\ufdd1": "\n"})
_SCROLLING_KEYS = {Qt.Key[f"Key_{name}"] for name in ("PageUp", "PageDown", "Home", "End", "Up", "Down")}


class TextView(QTextBrowser):
    menu_opening = Signal(QMenu)
    drawn = Signal()
    dragged_in = Signal()

    def __init__(self, name: str, scale: float = 1.1) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setFont(font := theme().reading_font(scale))
        self.document().setDefaultFont(font)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit_height)

    def loadResource(self, _kind: int, _name: QUrl | str) -> None:
        """Nothing that a message names is ever loaded."""

    def selected_text(self) -> str:
        """With each formula as it was written."""
        selection, document = self.textCursor(), self.document()
        first, *rest = selection.selectedText().translate(_AS_PLAIN).split("\ufffc")
        parts, found = [first], QTextCursor(document)
        found.setPosition(selection.selectionStart())
        for text in rest:
            found = document.find("\ufffc", found)
            parts += [found.charFormat().stringProperty(FORMULA_SOURCE), text]
        return "".join(parts)

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        data.setText(self.selected_text())
        return data

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_action(menu, "Copy", self.copy, QKeySequence.StandardKey.Copy).setEnabled(
            bool(self.selected_text())
        )
        add_action(menu, "Select all", self.selectAll, QKeySequence.StandardKey.SelectAll)
        self.menu_opening.emit(menu)
        menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (
            event.key() in _SCROLLING_KEYS
            and not self.textInteractionFlags() & Qt.TextInteractionFlag.TextSelectableByKeyboard
        ):
            event.ignore()  # for the transcript
        else:
            super().keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.dragged_in.emit()
        super().mouseMoveEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the transcript scrolls, not one message

    def minimumSizeHint(self) -> QSize:
        return QSize(8, 8)

    def _fit_height(self) -> None:
        padding = CODE_PADDING if self.document().lastBlock().blockFormat().hasProperty(IS_CODE) else 0
        height = math.ceil(self.document().size().height()) + padding
        if height != self.maximumHeight():
            self.setFixedHeight(height)
            self.viewport().update()  # a code block's card reaches beyond its text


class PlainTextView(TextView):
    """No wider than its longest line."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(name)
        self.setPlainText(text)
        lines = sorted(text.split("\n"), key=len)[-20:]
        self._width = (
            max(self.fontMetrics().size(Qt.TextFlag.TextExpandTabs, line[:300]).width() for line in lines) + 4
        )
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(self._width, self.height())
