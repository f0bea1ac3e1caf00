"""A list of models, each with its facts and whether it fits."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from backend.catalog.fit import Fit, Machine
from backend.catalog.listing import Listing
from gui.theme import theme
from gui.views.widgets import plain_tooltip, styled

# Any other verdict is a warning.
_COLORS: dict[str, str] = {Fit.AS_IT_IS: "code_string", Fit.IN_INT8: "code_string", Fit.NOT_AT_ALL: "danger"}


def _facts(listing: Listing) -> str:
    facts = (
        listing.source,
        listing.disk_bytes and f"{listing.disk_bytes / 1e9:.1f} GB",
        listing.context and f"context {listing.context:,}",
        listing.licence,
    )
    return " · ".join(str(fact) for fact in facts if fact)


def _memory(listing: Listing) -> str:
    if listing.obstacle or not listing.parameters:
        return ""
    billions = listing.parameters / 1e9
    loaded = f"{2 * billions:.1f} GB loaded"
    return f"{loaded}, {billions:.1f} in int8" if listing.shrinks_in_int8 else f"{loaded}, also in int8"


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
        verdict = listing.verdict(self.machine)
        return verdict, _COLORS.get(verdict, "warning")

    def show_listings(self, listings: list[Listing]) -> None:
        self.setCurrentRow(-1)  # or Qt would select the next row as it removes the chosen one
        self.clear()
        self.listings = listings
        for listing in listings:
            item = QListWidgetItem(self._spoken(listing), self)
            details = (listing.name, _facts(listing), listing.refusal)
            item.setToolTip(plain_tooltip("\n".join(filter(None, details))))

    def show_fit(self, machine: Machine | None) -> None:
        """Keeps the selection."""
        self.machine = machine
        for number, listing in enumerate(self.listings):
            self.item(number).setText(self._spoken(listing))

    def _spoken(self, listing: Listing) -> str:
        parts = (listing.label, self.verdict(listing)[0], _facts(listing), _memory(listing))
        return "\n".join(filter(None, parts))


class _ListingPainter(QStyledItemDelegate):
    def __init__(self, owner: ListingList) -> None:
        super().__init__(owner)
        self._list = owner

    def sizeHint(self, _option: QStyleOptionViewItem, _index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(100, 2 * self._list.fontMetrics().height() + 16)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        listing = self._list.listings[index.row()]
        small = QFont(self._list.font())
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
