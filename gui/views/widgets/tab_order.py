"""Tab follows the layout. Qt's own order is that of creation, which scatters rows added later."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSlider, QLayout, QScrollArea, QTextBrowser, QToolButton, QWidget


def tab_stops(widget: QWidget | None) -> Iterator[QWidget]:
    if widget is None or not (widget.isVisible() and widget.isEnabled()):
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    if isinstance(widget, QScrollArea):
        yield from tab_stops(widget.widget())
    elif isinstance(widget, QTextBrowser):  # its buttons float over the text
        yield from widget.viewport().findChildren(QToolButton)
    elif layout := widget.layout():
        yield from _stops_in(layout)


def _stops_in(layout: QLayout) -> Iterator[QWidget]:
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        inner = item.layout()
        yield from _stops_in(inner) if inner else tab_stops(item.widget())


def move_focus(root: QWidget | None, forward: bool) -> bool:
    stops = list(tab_stops(root))
    current = root and root.focusWidget()
    if current is None or current not in stops:
        return False
    target = stops[(stops.index(current) + (1 if forward else -1)) % len(stops)]
    target.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
    _scroll_to(target)
    return True


def _scroll_to(target: QWidget) -> None:
    area = target.parentWidget()
    while area and not isinstance(area, QScrollArea):
        area = area.parentWidget()
    if isinstance(area, QScrollArea):
        area.ensureWidgetVisible(target)
        area.verticalScrollBar().triggerAction(
            QAbstractSlider.SliderAction.SliderMove
        )  # counts as the reader's own
