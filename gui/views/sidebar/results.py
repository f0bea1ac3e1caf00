"""What a search in all chats found: each chat's title, above a snippet with the words marked."""

from PySide6.QtCore import QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QTextLayout, QTextOption
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from backend.storage.search import Hit, spans_of
from gui.state.chats.chats import UNTITLED
from gui.state.chats.search import Search
from gui.theme import theme
from gui.views.widgets import scroll_smoothly, small_font
from gui.views.widgets.marks import marked, qt_length
from gui.views.widgets.rows import RowIndex, paint_row_background

_SNIPPET_LINES = 2
_PADDING = 7  # above and below a row's text


class Results(QListWidget):
    def __init__(self, search: Search) -> None:
        super().__init__()
        self._search = search
        self.query = ""
        self.hits: list[Hit] = []
        self.setAccessibleName("Search results")
        scroll_smoothly(self)
        self.setItemDelegate(_HitPainter(self))
        self.itemSelectionChanged.connect(self._open_selected)

    def show_for(self, query: str) -> None:
        self.clear()
        self.query = query
        self.hits = self._search.everywhere(query)
        for hit in self.hits:
            # An item's own text is not painted. It is there for a screen reader.
            QListWidgetItem(f"{hit.title or UNTITLED}\n{hit.snippet}".strip(), self)

    def _open_selected(self) -> None:
        if items := self.selectedItems():
            self._search.open(self.hits[self.row(items[0])], self.query)


class _HitPainter(QStyledItemDelegate):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._list = results

    def sizeHint(self, _option: QStyleOptionViewItem, index: RowIndex) -> QSize:
        hit = self._list.hits[index.row()]
        lines = 1 + _SNIPPET_LINES if hit.snippet else 1
        return QSize(100, lines * self._list.fontMetrics().height() + 2 * _PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: RowIndex) -> None:
        hit = self._list.hits[index.row()]
        colors = theme().colors
        metrics = self._list.fontMetrics()
        box = option.rect.adjusted(10, _PADDING, -8, -_PADDING)
        below_title = box.adjusted(0, metrics.height() + 2, 0, 0)
        title = metrics.elidedText(hit.title or UNTITLED, Qt.TextElideMode.ElideRight, box.width())

        paint_row_background(self._list, painter, option)
        painter.save()
        painter.setPen(QColor(colors.text))
        painter.drawText(box, Qt.TextFlag.TextSingleLine, title)
        painter.setPen(QColor(colors.muted))
        self._paint_snippet(painter, hit.snippet, below_title)
        painter.restore()

    def _paint_snippet(self, painter: QPainter, text: str, box: QRect) -> None:
        font = small_font(self._list)
        wrapping = QTextOption()
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout = QTextLayout(text, font)
        layout.setTextOption(wrapping)
        layout.setFormats(_marks_for(self._list.query, text))
        layout.beginLayout()
        for number in range(_SNIPPET_LINES):
            line = layout.createLine()
            if line.isValid():
                line.setLineWidth(box.width())
                line.setPosition(QPointF(0, number * QFontMetrics(font).height()))
        layout.endLayout()
        layout.draw(painter, QPointF(box.topLeft()))


def _marks_for(query: str, text: str) -> list[QTextLayout.FormatRange]:
    marks = []
    for word in query.split():
        for start, end in spans_of(word, text):
            mark = QTextLayout.FormatRange()
            mark.start = qt_length(text[:start])
            mark.length = qt_length(text[start:end])
            mark.format = marked()
            marks.append(mark)
    return marks
