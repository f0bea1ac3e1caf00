"""Paints what a Qt document cannot hold: the cards behind code, the bars beside quotes, and rules."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QTextBlock
from PySide6.QtWidgets import QTextEdit

from gui.rendering.properties import CODE_HEADER, CODE_LANGUAGE, CODE_PADDING, IS_CODE, IS_RULE, QUOTE_BAR_AT
from gui.theme import theme
from gui.views.transcript.code_cards import continues_card

_CORNER_RADIUS = 8
_QUOTE_BAR_WIDTH = 3


class DecorationPainter:
    """Serves one paint event, and looks only at the blocks in its `area`."""

    def __init__(self, view: QTextEdit, painter: QPainter, area: QRect) -> None:
        self._view = view
        self._painter = painter
        self._area = area
        self._width = view.viewport().width()
        self._box_of = view.document().documentLayout().blockBoundingRect
        self._colors = theme().colors
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def paint_up_to(self, last_position: int) -> None:
        block = self._first_block()
        while block.isValid() and block.position() <= last_position and self._starts_in_sight(block):
            style = block.blockFormat()
            last_painted = self._paint_card(block) if style.hasProperty(IS_CODE) else block
            if style.hasProperty(IS_RULE):
                self._paint_rule(block)
            if style.hasProperty(QUOTE_BAR_AT):
                self._paint_quote_bar(block, last_painted.previous())
            block = last_painted.next()

    def _first_block(self) -> QTextBlock:
        """The one before the area, since a card's padding reaches below its last block."""
        block = self._view.cursorForPosition(self._area.topLeft()).block()
        return block.previous() if block.previous().isValid() else block

    def _starts_in_sight(self, block: QTextBlock) -> bool:
        return self._box_of(block).top() <= self._area.bottom()

    def _paint_rule(self, block: QTextBlock) -> None:
        box = self._box_of(block)
        line = QRectF(box.left(), round(box.center().y()), self._width, 1)
        self._painter.fillRect(line, QColor(self._colors.border_strong))

    def _paint_quote_bar(self, block: QTextBlock, previous: QTextBlock) -> None:
        style = block.blockFormat()
        left = style.doubleProperty(QUOTE_BAR_AT)
        if style.layoutDirection() == Qt.LayoutDirection.RightToLeft:
            left = self._width - left - _QUOTE_BAR_WIDTH
        continues_quote = previous.blockFormat().hasProperty(QUOTE_BAR_AT)
        gap_above = style.topMargin() if continues_quote else 0  # the bar runs through it
        box = self._box_of(block)
        bar = QRectF(left, box.top() - gap_above, _QUOTE_BAR_WIDTH, box.height() + gap_above)
        self._painter.fillRect(bar, QColor(self._colors.border_strong))

    def _paint_card(self, first: QTextBlock) -> QTextBlock:
        """Paints the part of a code card that is in sight, and gives the last block of that."""
        last = first
        while continues_card(last.next()) and self._starts_in_sight(last):
            last = last.next()

        style = first.blockFormat()
        left = style.leftMargin() - CODE_PADDING
        top = self._box_of(first).top()
        if continues_card(first):
            top -= 2 * CODE_PADDING  # the card starts further up, so its corners must be out of sight
        bottom = self._box_of(last).bottom() + CODE_PADDING
        card = QRectF(left, top, self._width - left, bottom - top)

        outline = card.adjusted(0.5, 0.5, -0.5, -0.5)  # a thin line is sharp in the middle of a pixel
        self._painter.setPen(QColor(self._colors.border))
        self._painter.setBrush(QColor(self._colors.panel))
        self._painter.drawRoundedRect(outline, _CORNER_RADIUS, _CORNER_RADIUS)
        if style.hasProperty(CODE_LANGUAGE):
            self._paint_language(style.stringProperty(CODE_LANGUAGE) or "text", card)
        return last

    def _paint_language(self, language: str, card: QRectF) -> None:
        painter = self._painter
        painter.setPen(QColor(self._colors.muted))
        painter.setFont(theme().reading_font(0.9))
        width = card.width() - CODE_PADDING - CODE_HEADER  # the copy button takes a square on the right
        header = QRectF(card.left() + CODE_PADDING, card.top(), width, CODE_HEADER)
        shown = painter.fontMetrics().elidedText(language, Qt.TextElideMode.ElideRight, int(width))
        painter.drawText(header, Qt.AlignmentFlag.AlignVCenter, shown)
