"""What a search found."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QTextLayout, QTextOption
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from backend.storage.search import Hit, spans_of
from gui.state.chats.chats import UNTITLED
from gui.state.chats.search import Search
from gui.theme import theme
from gui.views.widgets.marks import marked, qt_length

_SNIPPET_LINES = 2


class Results(QListWidget):
    def __init__(self, search: Search) -> None:
        super().__init__()
        self._search = search
        self.query = ""
        self.results: list[Hit] = []
        self.setAccessibleName("Search results")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_ResultPainter(self))
        self.itemSelectionChanged.connect(self._open)

    def show_for(self, query: str) -> None:
        self.clear()
        self.query, self.results = query, self._search.everywhere(query)
        for result in self.results:
            QListWidgetItem(f"{result.title or UNTITLED}\n{result.snippet}".strip(), self)

    def _open(self) -> None:
        if items := self.selectedItems():
            self._search.open(self.results[self.row(items[0])], self.query)


class _ResultPainter(QStyledItemDelegate):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._list = results

    def sizeHint(self, _option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        lines = 1 + _SNIPPET_LINES * bool(self._list.results[index.row()].snippet)
        return QSize(100, lines * self._list.fontMetrics().height() + 14)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        result = self._list.results[index.row()]
        colors = theme().colors
        metrics = self._list.fontMetrics()
        self._list.style().drawPrimitive(
            QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, self._list
        )
        box = option.rect.adjusted(10, 7, -8, -7)
        painter.save()
        painter.setPen(QColor(colors.text))
        title = metrics.elidedText(result.title or UNTITLED, Qt.TextElideMode.ElideRight, box.width())
        painter.drawText(box, Qt.TextFlag.TextSingleLine, title)
        painter.setPen(QColor(colors.muted))
        self._paint_snippet(painter, result.snippet, box.adjusted(0, metrics.height() + 2, 0, 0))
        painter.restore()

    def _paint_snippet(self, painter: QPainter, text: str, box: QRect) -> None:
        font = self._list.font()
        marks = []
        wrapping = QTextOption()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        layout = QTextLayout(text, font)
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout.setTextOption(wrapping)
        for start, end in (span for word in self._list.query.split() for span in spans_of(word, text)):
            marks.append(mark := QTextLayout.FormatRange())
            mark.start = qt_length(text[:start])
            mark.length = qt_length(text[start:end])
            mark.format = marked()
        layout.setFormats(marks)
        layout.beginLayout()
        for number in range(_SNIPPET_LINES):
            if (line := layout.createLine()).isValid():
                line.setLineWidth(box.width())
                line.setPosition(QPointF(0, number * QFontMetrics(font).height()))
        layout.endLayout()
        layout.draw(painter, QPointF(box.topLeft()))
