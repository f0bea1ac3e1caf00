"""Selectable text that is as tall as its content. A long text is drawn over several frames."""

import math
from dataclasses import dataclass, field
from functools import cache

from PySide6.QtCore import QMimeData, QPoint, QRect, QSize, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QRegion,
    QResizeEvent,
    QTextCursor,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QTextBrowser, QWidget

from gui.rendering.long_lines import LONGEST_LINE, as_typed, next_part
from gui.rendering.properties import CODE_PADDING, FORMULA_SOURCE, IS_CODE
from gui.theme import theme
from gui.views.widgets import add_action

_CELL_START = "\ufdd0"
_TABLE_END = "\ufdd1"
_PICTURE = "\ufffc"
_SCROLLING_KEYS = {Qt.Key[f"Key_{name}"] for name in ("PageUp", "PageDown", "Home", "End", "Up", "Down")}
# Qt wraps a document anew in one go. One that is larger than this is drawn again bit by bit instead.
_MOST_WRAPPED_AT_ONCE = 12_000  # in characters
_PARAGRAPH_COST = 20
_RESIZE_PAUSE_MS = 80
_TALLEST_WIDGET = 2**24 - 1


@cache
def _turn_timer() -> QTimer:
    """Runs for the rest of a turn of the event loop in which a view has drawn, so that the others wait."""
    return QTimer(singleShot=True)


@dataclass
class _Still:
    """What stands in for a text while it is drawn again for another width."""

    picture: QPixmap
    area: QRect
    height: int
    selection: tuple[int, int]
    tops: dict[int, int] = field(default_factory=dict)  # of positions in the document


class TextView(QTextBrowser):
    """A subclass gives `is_drawn`, `_write_more` and `_erase`, and calls `draw` when it has new text."""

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
        self.document().setUndoRedoEnabled(False)
        self.document().documentLayout().documentSizeChanged.connect(self._fit_height)
        self._still: _Still | None = None
        self._last_tops: dict[int, int] = {}
        self._next_step = QTimer(self, singleShot=True)
        self._next_step.timeout.connect(self._draw_in_turn)
        self._resize_pause = QTimer(self, singleShot=True, interval=_RESIZE_PAUSE_MS)
        self._resize_pause.timeout.connect(self._draw_for_new_width)

    @property
    def is_drawn(self) -> bool:
        """Whether the document holds all of the text."""
        raise NotImplementedError

    @property
    def can_draw_more(self) -> bool:
        """If not, and text is left to draw, the subclass calls `draw` once what it waits for is there."""
        return not self.is_drawn

    def draw(self) -> None:
        """Draws a frame's worth now, and the rest in later frames."""
        self._next_step.stop()
        self._write_more()
        still = self._still if self.is_drawn else None
        if still:
            self._still = None
            self._select(*still.selection)
            self.viewport().update()
        self._fit_height()
        if self.is_drawn:
            self.drawn.emit()
        elif self.can_draw_more:
            self._next_step.start(0)

    def top_of(self, position: int) -> int:
        """How far down a position in the document is."""
        if self._still and position in self._still.tops:
            return self._still.tops[position]
        cursor = QTextCursor(self.document())
        cursor.setPosition(min(position, self.document().characterCount() - 1))
        self._last_tops = {position: self.cursorRect(cursor).top()}
        return self._last_tops[position]

    def toPlainText(self) -> str:
        return as_typed(self.document().toRawText()).replace(_CELL_START, "\n").replace(_TABLE_END, "\n")

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() == event.oldSize().width():
            super().resizeEvent(event)
        elif self._cost_of_new_width() <= _MOST_WRAPPED_AT_ONCE and not self._still:
            super().resizeEvent(event)
            self._on_new_width(event.size().width())
        else:
            super().resizeEvent(QResizeEvent(event.size(), event.size()))  # which keeps the wrapping
            self._resize_pause.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        still = self._still
        if still and still.area.intersects(self.viewport().visibleRegion().boundingRect()):
            with QPainter(self.viewport()) as painter:
                painter.drawPixmap(still.area.topLeft(), still.picture)
        else:
            self._paint_behind_text(event)
            super().paintEvent(event)

    def loadResource(self, _kind: int, _name: QUrl | str) -> None:
        """Nothing that a message names is ever loaded."""

    def selected_text(self) -> str:
        """With each formula as it was written."""
        selection = self.textCursor()
        text = as_typed(selection.selectedText()).replace(_CELL_START, "\t").replace(_TABLE_END, "\n")
        first, *rest = text.split(_PICTURE)
        parts = [first]
        found = QTextCursor(self.document())
        found.setPosition(selection.selectionStart())
        for following in rest if self._has_formulas() else ():
            found = self.document().find(_PICTURE, found)
            parts += [found.charFormat().stringProperty(FORMULA_SOURCE) or _PICTURE, following]
        return "".join(parts) if len(parts) > 1 else text

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        data.setText(self.selected_text())
        return data

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_action(menu, "Copy", self.copy, QKeySequence.StandardKey.Copy).setEnabled(
            self.textCursor().hasSelection()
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

    def _write_more(self) -> None:
        raise NotImplementedError

    def _erase(self) -> None:
        """Empties the document, so that `_write_more` starts again."""
        raise NotImplementedError

    def _cost_of_new_width(self) -> int:
        """In characters of plain text that would take as long."""
        document = self.document()
        return document.characterCount() + _PARAGRAPH_COST * document.blockCount()

    def _on_new_width(self, width: int) -> None:
        pass

    def _paint_behind_text(self, event: QPaintEvent) -> None:
        pass

    def _has_formulas(self) -> bool:
        return any(style.hasProperty(FORMULA_SOURCE) for style in self.document().allFormats())

    def _draw_in_turn(self) -> None:
        if _turn_timer().isActive():
            self._next_step.start(0)
        else:
            _turn_timer().start(0)
            self.draw()

    def _draw_for_new_width(self) -> None:
        width = self.viewport().width()
        if width == self.document().textWidth():
            return
        self._still = self._still or self._take_still()
        self.setExtraSelections([])
        self._erase()
        self.document().setTextWidth(width)
        self._on_new_width(width)
        self._next_step.start(0)

    def _take_still(self) -> _Still:
        area = self.viewport().visibleRegion().boundingRect()
        picture = QPixmap(area.size() * self.devicePixelRatio())
        if not area.isEmpty():
            picture.setDevicePixelRatio(self.devicePixelRatio())
            picture.fill(Qt.GlobalColor.transparent)
            self.viewport().render(picture, QPoint(), QRegion(area), QWidget.RenderFlag.DrawChildren)
        cursor = self.textCursor()
        return _Still(picture, area, self.height(), (cursor.anchor(), cursor.position()), self._last_tops)

    def _select(self, anchor: int, position: int) -> None:
        cursor = QTextCursor(self.document())
        end = self.document().characterCount() - 1
        cursor.setPosition(min(anchor, end))
        cursor.setPosition(min(position, end), QTextCursor.MoveMode.KeepAnchor)
        self.setTextCursor(cursor)

    def _fit_height(self) -> None:
        padding = CODE_PADDING if self.document().lastBlock().blockFormat().hasProperty(IS_CODE) else 0
        height = math.ceil(self.document().size().height()) + padding
        height = min(max(height, self._still.height if self._still else 0), _TALLEST_WIDGET)
        if height != self.maximumHeight():
            self.setFixedHeight(height)
            self.viewport().update()  # a code block's card reaches beyond its text


class PlainTextView(TextView):
    """No wider than its longest line."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(name)
        self._text = ""
        self._written = 0
        self.show_text(text)
        lines = sorted(text.split("\n"), key=len)[-20:]
        self._width = (
            max(self.fontMetrics().size(Qt.TextFlag.TextExpandTabs, line[:300]).width() for line in lines) + 4
        )
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(self._width, self.height())

    @property
    def is_drawn(self) -> bool:
        return self._written == len(self._text)

    def show_text(self, text: str) -> None:
        self._text = text
        self._erase()
        self.draw()

    def _write_more(self) -> None:
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        enough = min(self._written + LONGEST_LINE + 1, len(self._text))
        while self._written < enough:
            part, self._written = next_part(self._text, self._written)
            cursor.insertText(part)

    def _erase(self) -> None:
        self.document().clear()
        self._written = 0
