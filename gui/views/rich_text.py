"""Selectable text that is as tall as its content."""

import math
import time

from PySide6.QtCore import QRectF, QSize, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QCursor,
    QDesktopServices,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QTextBrowser, QToolTip

from gui.rendering.blocks import CODE_PADDING, IS_CODE, IS_RULE, QUOTE_BAR_AT
from gui.rendering.document import MarkdownDocument
from gui.theme import theme
from gui.views.widgets import add_action, plain_tooltip


class TextView(QTextBrowser):
    menu_opening = Signal(QMenu)

    def __init__(self, name: str, scale: float = 1.1) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * scale)
        self.setFont(font)
        self.document().setDefaultFont(font)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit_height)

    def loadResource(self, _kind: int, _name: QUrl | str) -> None:
        """Nothing that a message names is ever loaded."""

    def selected_text(self) -> str:
        return self.textCursor().selectedText().replace("\u2029", "\n").replace("\u2028", "\n")

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_action(menu, "Copy", self.copy, QKeySequence.StandardKey.Copy).setEnabled(
            bool(self.selected_text())
        )
        add_action(menu, "Select all", self.selectAll, QKeySequence.StandardKey.SelectAll)
        self.menu_opening.emit(menu)
        menu.popup(event.globalPos())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the transcript scrolls, not one message

    def minimumSizeHint(self) -> QSize:
        return QSize(8, 8)

    def _fit_height(self) -> None:
        # Qt leaves out the last block's bottom margin, which for code is its padding.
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
        widths = (
            self.fontMetrics().size(Qt.TextFlag.TextExpandTabs, line[:300]).width()
            for line in text.split("\n")
        )
        self._width = max(widths) + 4
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(self._width, self.height())


class MarkdownView(TextView):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._markdown = ""
        self._next_draw = 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._draw)
        self._restyle()
        theme().changed.connect(self._restyle)
        self.anchorClicked.connect(QDesktopServices.openUrl)
        self.highlighted.connect(self._show_address)

    def show_markdown(self, markdown: str, streaming: bool = False) -> None:
        if markdown == self._markdown and not self._timer.isActive():
            return
        self._markdown = markdown
        if not streaming:
            self._draw()
        elif not self._timer.isActive():
            self._timer.start(max(0, int((self._next_draw - time.monotonic()) * 1000)))

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, layout = theme().colors, self.document().documentLayout()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            block = self.cursorForPosition(event.rect().topLeft()).block()
            block = block.previous() if block.previous().isValid() else block
            while block.isValid():
                box, style = layout.blockBoundingRect(block), block.blockFormat()
                if box.top() - CODE_PADDING > event.rect().bottom():
                    break
                if style.hasProperty(IS_CODE):
                    left = style.leftMargin() - CODE_PADDING
                    card = QRectF(left, box.top(), self.viewport().width() - left, box.height())
                    painter.setPen(QColor(colors.border))
                    painter.setBrush(QColor(colors.panel))
                    painter.drawRoundedRect(
                        card.adjusted(0.5, 0.5 - CODE_PADDING, -0.5, CODE_PADDING - 0.5), 8, 8
                    )
                if style.hasProperty(IS_RULE):
                    line = QRectF(box.left(), round(box.center().y()), self.viewport().width(), 1)
                    painter.fillRect(line, QColor(colors.border_strong))
                if style.hasProperty(QUOTE_BAR_AT):
                    bar = QRectF(style.doubleProperty(QUOTE_BAR_AT), box.top(), 3, box.height())
                    painter.fillRect(bar, QColor(colors.border_strong))
                block = block.next()
        super().paintEvent(event)

    def _restyle(self) -> None:
        self._document = MarkdownDocument(self.document(), theme().colors)
        self._draw()
        self.viewport().update()

    def _draw(self) -> None:
        self._timer.stop()
        started = time.monotonic()
        self._document.show(self._markdown)
        self._fit_height()
        # Drawing takes its time from the model's cores, so a long open block is drawn less often.
        self._next_draw = started + 20 * (time.monotonic() - started)

    def _show_address(self, url: QUrl) -> None:
        QToolTip.showText(QCursor.pos(), plain_tooltip(url.toString()), self)
