"""What lists share whose rows are painted by hand."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyleOptionViewItem

RowIndex = QModelIndex | QPersistentModelIndex


def paint_row_background(rows: QListWidget, painter: QPainter, option: QStyleOptionViewItem) -> None:
    """As the style sheet has it for a row that is selected, under the mouse, or neither."""
    rows.style().drawPrimitive(QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, rows)
