"""A list of models, each with its facts and whether it fits."""

from typing import NamedTuple

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from backend.catalog.fit import Fit, Machine
from backend.catalog.listing import Listing
from gui.state.models.labels import describe_size
from gui.theme import theme
from gui.views.widgets import plain_tooltip, scroll_smoothly, small_font, styled
from gui.views.widgets.rows import RowIndex, paint_row_background

_PADDING = 8  # above and below a row's text
_LEAST_GAP = 16  # between the left and the right text of a line


def row_height(widget: QWidget) -> int:
    return 2 * widget.fontMetrics().height() + 2 * _PADDING


class ListingList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        styled(self, "choices")
        self.listings: list[Listing] = []
        self.machine: Machine | None = None
        self.setAccessibleName("Models")
        scroll_smoothly(self)
        self.setItemDelegate(_ListingPainter(self))

    @property
    def selected(self) -> Listing | None:
        items = self.selectedItems()
        return self.listings[self.row(items[0])] if items else None

    def show_listings(self, listings: list[Listing], machine: Machine | None) -> None:
        self.setCurrentRow(-1)  # or Qt would select the next row as it removes the selected one
        self.clear()
        self.listings = listings
        self.machine = machine
        for listing in listings:
            item = QListWidgetItem(self._spoken(listing), self)
            item.setToolTip(plain_tooltip(_as_lines(listing.name, _describe_facts(listing), listing.refusal)))

    def show_fit(self, machine: Machine | None) -> None:
        """Keeps the selection."""
        self.machine = machine
        for index, listing in enumerate(self.listings):
            self.item(index).setText(self._spoken(listing))

    def _spoken(self, listing: Listing) -> str:
        """An item's own text is not painted. It is there for a screen reader."""
        verdict = listing.verdict(self.machine)
        return _as_lines(listing.label, verdict, _describe_facts(listing), _describe_memory(listing))


class _Text(NamedTuple):
    words: str
    color: str


class _ListingPainter(QStyledItemDelegate):
    """Paints the name and the verdict on one line, and the facts and the memory on a smaller one below."""

    def __init__(self, owner: ListingList) -> None:
        super().__init__(owner)
        self._list = owner

    def sizeHint(self, _option: QStyleOptionViewItem, _index: RowIndex) -> QSize:
        return QSize(100, row_height(self._list))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: RowIndex) -> None:
        listing = self._list.listings[index.row()]
        colors = theme().colors
        name = _Text(listing.label, colors.text)
        verdict = _colored(listing.verdict(self._list.machine))
        facts = _Text(_describe_facts(listing), colors.muted)
        memory = _Text(_describe_memory(listing), colors.muted)
        box = option.rect.adjusted(12, _PADDING, -12, -_PADDING)

        paint_row_background(self._list, painter, option)
        painter.save()
        painter.setFont(self._list.font())
        _paint_line(painter, box, Qt.AlignmentFlag.AlignTop, name, verdict)
        painter.setFont(small_font(self._list))
        _paint_line(painter, box, Qt.AlignmentFlag.AlignBottom, facts, memory)
        painter.restore()


def _paint_line(painter: QPainter, box: QRect, edge: Qt.AlignmentFlag, left: _Text, right: _Text) -> None:
    """If the two do not fit side by side, the left text gives up its end."""
    metrics = painter.fontMetrics()
    room = box.width() - metrics.horizontalAdvance(right.words) - _LEAST_GAP
    left_words = metrics.elidedText(left.words, Qt.TextElideMode.ElideRight, room)
    painter.setPen(QColor(left.color))
    painter.drawText(box, (edge | Qt.AlignmentFlag.AlignLeft).value, left_words)
    painter.setPen(QColor(right.color))
    painter.drawText(box, (edge | Qt.AlignmentFlag.AlignRight).value, right.words)


def _colored(verdict: str) -> _Text:
    colors = theme().colors
    if verdict in (Fit.AS_IT_IS, Fit.IN_INT8):
        return _Text(verdict, colors.code_string)  # the theme's green
    if verdict == Fit.NOT_AT_ALL:
        return _Text(verdict, colors.danger)
    return _Text(verdict, colors.warning)


def _describe_facts(listing: Listing) -> str:
    size = describe_size(listing.disk_bytes) if listing.disk_bytes else ""
    context = f"context {listing.context:,}" if listing.context else ""
    sight = "sees pictures" if listing.sees else ""
    facts = (
        listing.source,
        sight,
        _describe_quantisations(listing.quantisations),
        size,
        context,
        listing.licence,
    )
    return " · ".join(filter(None, facts))


def _describe_quantisations(count: int) -> str:
    if count == 1:
        return "1 quantisation"
    return f"{count} quantisations" if count else ""


def _describe_memory(listing: Listing) -> str:
    """All that Caesura takes with the model loaded."""
    footprint = listing.footprint
    if listing.obstacle or footprint is None:
        return ""
    loaded = f"{footprint.total(int8=False) / 1e9:.1f} GB loaded"
    if footprint.shrinks_in_int8:
        return f"{loaded}, {footprint.total(int8=True) / 1e9:.1f} in int8"
    return loaded


def _as_lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))
