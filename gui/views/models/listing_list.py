"""A list of models, each with its facts and whether it fits."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from backend.models.library.catalog import Listing
from backend.models.library.fit import Fit, Machine
from gui.theme import theme
from gui.views.widgets import plain_tooltip, styled

_COLORS = {
    Fit.AS_IT_IS: "code_string",
    Fit.IN_INT8: "code_string",
    Fit.SLOWLY: "warning",
    Fit.NOT_AT_ALL: "danger",
}


def _facts(listing: Listing) -> str:
    facts = (
        listing.source,
        listing.disk_bytes and f"{listing.disk_bytes / 1e9:.1f} GB",
        listing.context and f"context {listing.context:,}",
        listing.licence,
    )
    return " · ".join(str(fact) for fact in facts if fact)


def _memory(listing: Listing) -> str:
    gigabytes = listing.parameters / 1e9
    return (
        f"{2 * gigabytes:.1f} GB loaded, {gigabytes:.1f} in int8"
        if gigabytes and not listing.obstacle
        else ""
    )


class ListingList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        styled(self, "choices")
        self.listings: list[Listing] = []
        self.machine: Machine | None = None
        self.setAccessibleName("Models")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_ListingPainter(self))

    @property
    def chosen(self) -> Listing | None:
        return self.listings[self.row(items[0])] if (items := self.selectedItems()) else None

    def verdict(self, listing: Listing) -> tuple[str, str]:
        """With the name of its colour."""
        if listing.obstacle or not (listing.parameters and self.machine):
            return listing.obstacle, "warning"
        return (fit := self.machine.fit(listing.parameters)), _COLORS[fit]

    def show_listings(self, listings: list[Listing]) -> None:
        self.clear()
        self.listings = listings
        for listing in listings:
            spoken = (listing.label, self.verdict(listing)[0], _facts(listing), _memory(listing))
            QListWidgetItem("\n".join(filter(None, spoken)), self).setToolTip(
                plain_tooltip(f"{listing.name}\n{_facts(listing)}")
            )


class _ListingPainter(QStyledItemDelegate):
    def __init__(self, owner: ListingList) -> None:
        super().__init__(owner)
        self._list = owner

    def sizeHint(self, _option: QStyleOptionViewItem, _index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(100, 2 * self._list.fontMetrics().height() + 16)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        listing, small = self._list.listings[index.row()], QFont(self._list.font())
        small.setPointSizeF(small.pointSizeF() * 0.9)
        self._list.style().drawPrimitive(
            QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, self._list
        )
        box, (verdict, verdict_color), flags = (
            option.rect.adjusted(12, 8, -12, -8),
            self._list.verdict(listing),
            Qt.AlignmentFlag,
        )
        painter.save()
        for edge, font, left, left_color, right, right_color in (
            (flags.AlignTop, self._list.font(), listing.label, "text", verdict, verdict_color),
            (flags.AlignBottom, small, _facts(listing), "muted", _memory(listing), "muted"),
        ):
            metrics = QFontMetrics(font)
            left = metrics.elidedText(
                left, Qt.TextElideMode.ElideRight, box.width() - metrics.horizontalAdvance(right) - 16
            )
            painter.setFont(font)
            for text, color, side in (
                (left, left_color, flags.AlignLeft),
                (right, right_color, flags.AlignRight),
            ):
                painter.setPen(QColor(getattr(theme().colors, color)))
                painter.drawText(box, (edge | side).value, text)
        painter.restore()
