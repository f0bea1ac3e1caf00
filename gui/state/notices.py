"""Short messages above the composer, each with an optional button for the way out."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, QTimer, Signal


@dataclass(frozen=True, eq=False)
class Notice:
    """A notice replaces an earlier one on the same `topic`. Errors stay until they are dismissed."""

    topic: str
    text: str
    is_error: bool = False
    action_label: str = ""
    action: Callable[[], object] | None = None


class Notices(QObject):
    changed = Signal()
    _SECONDS = 15

    def __init__(self) -> None:
        super().__init__()
        self.showing: dict[str, Notice] = {}

    def show(self, notice: Notice) -> None:
        self.showing[notice.topic] = notice
        self.changed.emit()
        if not notice.is_error:
            QTimer.singleShot(self._SECONDS * 1000, self, lambda: self._expire(notice))

    def dismiss(self, topic: str) -> None:
        if self.showing.pop(topic, None):
            self.changed.emit()

    def act(self, notice: Notice) -> None:
        self.dismiss(notice.topic)
        if notice.action:
            notice.action()

    def _expire(self, notice: Notice) -> None:
        if self.showing.get(notice.topic) is notice:
            self.dismiss(notice.topic)
