"""A reply's text."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QRectF, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QCursor,
    QDesktopServices,
    QGuiApplication,
    QPainter,
    QPaintEvent,
    QTextBlock,
)
from PySide6.QtWidgets import QToolTip

from gui.rendering.background import background
from gui.rendering.properties import (
    CODE_HEADER,
    CODE_LANGUAGE,
    CODE_PADDING,
    IS_CODE,
    IS_RULE,
    QUOTE_BAR_AT,
)
from gui.theme import theme
from gui.views.transcript.code_buttons import CodeCopyButtons, continues_card
from gui.views.widgets import plain_tooltip
from gui.views.widgets.text_views import TextView

_DRAW_SECONDS = 0.015  # in one frame, of a long reply that is opened
_SLOW_DRAW_SECONDS = 0.012
_MARK_COST = 10  # in characters


class MarkdownView(TextView):
    def __init__(self, name: str) -> None:
        from gui.rendering.document import (
            MarkdownDocument,  # not before the first reply, as it is slow to import
        )

        super().__init__(name)
        self._markdown = self._given = ""  # the reply, and what the document has been given of it
        self._next_draw = 0.0
        self._document = MarkdownDocument(self.document(), theme().colors)
        self.copy_buttons = CodeCopyButtons(self, self._document.code_headers)
        background().arrived.connect(self._on_arrival)
        self.anchorClicked.connect(self._open_link)
        self.highlighted.connect(self._show_address)

    @property
    def is_drawn(self) -> bool:
        return self._document.is_complete and self._given == self._markdown

    @property
    def can_draw_more(self) -> bool:
        return not self.is_drawn and not self._document.is_provisional

    def show_markdown(self, markdown: str, streaming: bool = False) -> None:
        if markdown == self._given and markdown == self._markdown:
            return
        self._markdown = markdown
        wait = self._next_draw - time.monotonic()
        if not streaming or wait <= 0:
            self.draw()
        elif not self._next_step.isActive():
            self._next_step.start(int(wait * 1000))

    def _erase(self) -> None:
        self._document.clear()
        self.copy_buttons.place()

    def _cost_of_new_width(self) -> int:
        """Tables are parsed and written again for a new width, which costs by the mark."""
        return super()._cost_of_new_width() + _MARK_COST * self._document.marks_to_parse_again()

    def _on_new_width(self, width: int) -> None:
        self.copy_buttons.place()
        if self._document.set_width(width):
            self._next_step.start(30)

    def _paint_behind_text(self, event: QPaintEvent) -> None:
        if self._document.painted_end < 0:
            return
        colors = theme().colors
        layout = self.document().documentLayout()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            block = self.cursorForPosition(event.rect().topLeft()).block()
            block = block.previous() if block.previous().isValid() else block
            while block.isValid() and (box := layout.blockBoundingRect(block)).top() <= event.rect().bottom():
                if block.position() > self._document.painted_end:
                    break
                style = block.blockFormat()
                if style.hasProperty(IS_CODE):
                    block = self._paint_card(painter, block, event.rect().bottom())
                if style.hasProperty(IS_RULE):
                    line = QRectF(box.left(), round(box.center().y()), self.viewport().width(), 1)
                    painter.fillRect(line, QColor(colors.border_strong))
                if style.hasProperty(QUOTE_BAR_AT):
                    left = style.doubleProperty(QUOTE_BAR_AT)
                    gap = style.topMargin()
                    if style.layoutDirection() == Qt.LayoutDirection.RightToLeft:
                        left = self.viewport().width() - left - 3
                    gap = gap if block.previous().blockFormat().hasProperty(QUOTE_BAR_AT) else 0
                    painter.fillRect(
                        QRectF(left, box.top() - gap, 3, box.height() + gap), QColor(colors.border_strong)
                    )
                block = block.next()

    def _paint_card(self, painter: QPainter, first: QTextBlock, bottom: int) -> QTextBlock:
        """Paints the part of a code card that is in sight, and gives the last block of that."""
        box_of = self.document().documentLayout().blockBoundingRect
        colors = theme().colors
        last = first
        while continues_card(last.next()) and box_of(last).top() <= bottom:
            last = last.next()
        style = first.blockFormat()
        left = first.blockFormat().leftMargin() - CODE_PADDING
        top = box_of(first).top() - (2 * CODE_PADDING if continues_card(first) else 0)
        card = QRectF(left, top, self.viewport().width() - left, box_of(last).bottom() + CODE_PADDING - top)
        painter.setPen(QColor(colors.border))
        painter.setBrush(QColor(colors.panel))
        painter.drawRoundedRect(card.adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        if style.hasProperty(CODE_LANGUAGE):
            painter.setPen(QColor(colors.muted))
            painter.setFont(theme().reading_font(0.9))
            header = QRectF(left + CODE_PADDING, top, card.width() - CODE_PADDING - CODE_HEADER, CODE_HEADER)
            language = style.stringProperty(CODE_LANGUAGE) or "text"
            shown = painter.fontMetrics().elidedText(
                language, Qt.TextElideMode.ElideRight, int(header.width())
            )
            painter.drawText(header, Qt.AlignmentFlag.AlignVCenter, shown)
        return last

    def _write_more(self) -> None:
        started = time.monotonic()
        self._given = self._markdown
        with self._selection_kept():
            unmoved_cards = self._document.show(self._given, _DRAW_SECONDS)
        self.copy_buttons.place(unmoved_cards)
        # A long block that is drawn whole, such as a quote, is drawn less often.
        took = time.monotonic() - started
        self._next_draw = started + (10 * took if took > _SLOW_DRAW_SECONDS else 0)

    @contextmanager
    def _selection_kept(self) -> Iterator[None]:
        """The open pieces are removed and written again, which would drop a selection in them."""
        anchor = self.textCursor().anchor()
        position = self.textCursor().position()
        yield
        if anchor != position or QGuiApplication.mouseButtons():
            self.select(anchor, position)

    def _on_arrival(self) -> None:
        if self._document.is_provisional and not self._next_step.isActive():
            self._next_step.start(60)

    def _show_address(self, url: QUrl) -> None:
        QToolTip.showText(QCursor.pos(), plain_tooltip(url.toString()), self)

    def _open_link(self, url: QUrl) -> None:
        QDesktopServices.openUrl(url)
