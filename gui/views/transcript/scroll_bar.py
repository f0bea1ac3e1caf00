"""A scroll bar for a whole branch, although only some of its messages have a view and a known height."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollBar, QWidget


@dataclass(frozen=True)
class Extent:
    before: int  # messages above the first view
    edges: list[int]  # the top of each view, and the bottom of the last
    after: int
    guess: int  # the height of a message without a view

    def message_at(self, position: int) -> tuple[int, float]:
        """Its index, and the share of it that lies above the position."""
        inside = position - self.before * self.guess
        edges = self.edges
        if inside < 0:
            return position // self.guess, position % self.guess / self.guess
        if inside >= edges[-1]:
            count, rest = divmod(inside - edges[-1], self.guess)
            return self.before + len(edges) - 1 + count, rest / self.guess
        place = max(0, bisect_right(edges, inside) - 1)
        return self.before + place, (inside - edges[place]) / max(1, edges[place + 1] - edges[place])


class BranchScrollBar(QScrollBar):
    moved_to = Signal(int, float)
    moved_to_start = Signal()
    moved_to_end = Signal()

    def __init__(self, parent: QWidget, views_bar: QScrollBar, measure: Callable[[], Extent]) -> None:
        super().__init__(Qt.Orientation.Vertical, parent)
        self.setAccessibleName("Place in the chat")
        self._views_bar = views_bar
        self._measure = measure
        self._extent = Extent(0, [0], 0, 1)
        self.actionTriggered.connect(self._on_moved)
        self.sliderReleased.connect(self.follow)

    def follow(self) -> None:
        """The scale stays fixed during a drag, or the text would slide under a still hand."""
        if self.isSliderDown():
            return
        extent = self._measure()
        bar = self._views_bar
        self._extent = extent
        above = extent.before * extent.guess
        self.setRange(0, above + bar.maximum() + extent.after * extent.guess)
        self.setPageStep(bar.pageStep())
        self.setSingleStep(bar.singleStep())
        self.setValue(above + bar.value())
        self.setVisible(self.maximum() > 0)

    def _on_moved(self) -> None:
        if self.sliderPosition() == self.maximum():
            self.moved_to_end.emit()
        elif self.sliderPosition() == 0:
            self.moved_to_start.emit()
        else:
            self.moved_to.emit(*self._extent.message_at(self.sliderPosition()))
