"""Short messages above the composer, each with an optional button for the way out."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, QTimer, Signal


@dataclass(frozen=True, eq=False)
class Notice:
    """A notice replaces an earlier one on the same `topic`. An error always `stays` until dismissed."""

    topic: str
    text: str
    is_error: bool = False
    action_label: str = ""
    action: Callable[[], object] | None = None
    stays: bool = False
    has_bar: bool = False


class Notices(QObject):
    changed = Signal()
    progressed = Signal(str, int)  # a topic, and its percentage

    def __init__(self) -> None:
        super().__init__()
        self.showing: dict[str, Notice] = {}
        # One timer for all, so that an Undo waiting behind a newer one does not run out unseen.
        self._timer = QTimer(self, singleShot=True, interval=15_000)
        self._timer.timeout.connect(self._expire)

    @property
    def in_front(self) -> list[Notice]:
        """The latest error, work in progress, and other notice. The rest wait behind them."""
        return list({(notice.is_error, notice.has_bar): notice for notice in self.showing.values()}.values())

    def show(self, notice: Notice) -> None:
        self.showing.pop(notice.topic, None)
        self.showing[notice.topic] = notice
        self._on_changed()

    def dismiss(self, topic: str) -> None:
        if self.showing.pop(topic, None):
            self._on_changed()

    def act(self, notice: Notice) -> None:
        self.dismiss(notice.topic)
        if notice.action:
            notice.action()

    def undo(self) -> None:
        if undoable := [notice for notice in self.showing.values() if notice.topic.startswith("deleted")]:
            self.act(undoable[-1])

    def _on_changed(self) -> None:
        self._timer.start()
        self.changed.emit()

    def _expire(self) -> None:
        self.showing = {
            topic: notice for topic, notice in self.showing.items() if notice.is_error or notice.stays
        }
        self.changed.emit()
