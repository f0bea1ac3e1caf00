"""Makes Tab follow the layout. Qt's own order is that of creation, which scatters rows added later."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSlider, QLayout, QScrollArea, QTextBrowser, QToolButton, QWidget


def move_focus(root: QWidget | None, forward: bool) -> bool:
    """Moves the focus to the next or the previous control within `root`, and says whether it could."""
    current = root.focusWidget() if root else None
    stops = list(_tab_stops(root))
    if current is None or current not in stops:
        return False
    step = 1 if forward else -1
    target = stops[(stops.index(current) + step) % len(stops)]
    target.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
    _scroll_to(target)
    return True


def _tab_stops(widget: QWidget | None) -> Iterator[QWidget]:
    if widget is None or not (widget.isVisible() and widget.isEnabled()):
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    if isinstance(widget, QScrollArea):
        yield from _tab_stops(widget.widget())
    elif isinstance(widget, QTextBrowser):  # its buttons float over the text, in no layout
        yield from widget.viewport().findChildren(QToolButton)
    elif layout := widget.layout():
        yield from _tab_stops_in(layout)


def _tab_stops_in(layout: QLayout) -> Iterator[QWidget]:
    for index in range(layout.count()):
        item = layout.itemAt(index)
        assert item is not None
        if inner_layout := item.layout():
            yield from _tab_stops_in(inner_layout)
        else:
            yield from _tab_stops(item.widget())


def _scroll_to(target: QWidget) -> None:
    area = target.parentWidget()
    while area and not isinstance(area, QScrollArea):
        area = area.parentWidget()
    if isinstance(area, QScrollArea):
        area.ensureWidgetVisible(target)
        # The transcript stays only where the reader has scrolled it, so this move is reported as theirs.
        area.verticalScrollBar().triggerAction(QAbstractSlider.SliderAction.SliderMove)
