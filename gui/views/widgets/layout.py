"""Boxes, frames and looks."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QVBoxLayout,
    QWidget,
)

W = TypeVar("W", bound=QWidget)
Box = TypeVar("Box", bound=QBoxLayout)
STRETCH = None
Item = QWidget | QLayout | None
Margins = tuple[int, int, int, int]


def styled(widget: W, kind: str) -> W:
    """Gives a widget one of the looks in resources/style.qss."""
    if widget.property("kind") != kind:
        widget.setProperty("kind", kind)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))  # or its padding stays as it was
    return widget


def _filled(layout: Box, items: tuple[Item, ...], spacing: int, margins: Margins) -> Box:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addStretch(1)
    return layout


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins)


def frame(layout: QLayout, kind: str = "") -> QFrame:
    widget = styled(QFrame(), kind)
    widget.setLayout(layout)
    return widget


def centered(content: QWidget, margins: Margins) -> QHBoxLayout:
    """The reading column: about 75 characters wide, or less in a narrow window."""
    content.setMaximumWidth(680)
    layout = row(STRETCH, content, STRETCH, spacing=0, margins=margins)
    layout.setStretchFactor(content, 10_000)
    return layout


def rule() -> QFrame:
    return styled(QFrame(), "rule")


def discard(widget: QWidget | None) -> None:
    """Takes a widget out of its layout at once. It may be the one whose signal is being handled."""
    if widget is None:
        return
    widget.hide()
    if (parent := widget.parentWidget()) and (layout := parent.layout()):
        layout.removeWidget(widget)
    widget.deleteLater()


class Deferred(QFrame):
    """Makes its content just after it is first painted, so that the window takes typing sooner."""

    def __init__(self, make: Callable[[], QWidget]) -> None:
        super().__init__()
        self._make = make
        self._content: QWidget | None = None

    def content(self) -> QWidget:
        if self._content is None:
            self._content = self._make()
            self.setLayout(column(self._content))
            self._content.show()
        return self._content

    def focus_content(self) -> None:
        self.content().setFocus()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._content is None:
            QTimer.singleShot(10, self, self.content)
        super().paintEvent(event)
