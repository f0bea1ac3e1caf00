"""Short messages above the composer, each with an optional button for the way out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, QTimer, Signal

_WHY_NOT = "why not"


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
    chat_id: str = ""  # the only chat in which it shows, unless it is about the whole app

    @property
    def expires(self) -> bool:
        return not (self.is_error or self.stays)


def _kind_of(notice: Notice) -> str:
    if notice.is_error:
        return "error"
    if notice.has_bar:
        return "work in progress"
    return _WHY_NOT if notice.topic == _WHY_NOT else "other"


class Notices(QObject):
    changed = Signal()
    progressed = Signal(str, int)  # a topic, and its percentage

    def __init__(self) -> None:
        super().__init__()
        self.showing: dict[str, Notice] = {}  # also those that wait for their chat to be opened
        self._open_chat_id = ""
        # One timer for all, so that an Undo waiting behind a newer one does not run out unseen.
        self._timer = QTimer(self, singleShot=True, interval=15_000)
        self._timer.timeout.connect(self._expire)

    @property
    def in_front(self) -> list[Notice]:
        """The latest of each kind. The rest wait behind them."""
        here = (notice for notice in self.showing.values() if notice.chat_id in ("", self._open_chat_id))
        return list({_kind_of(notice): notice for notice in here}.values())

    def show(self, notice: Notice) -> None:
        self.showing.pop(notice.topic, None)
        self.showing[notice.topic] = notice
        self._on_changed()

    def show_here(self, notice: Notice) -> None:
        """Shows it in the chat that is open now, and in no other."""
        self.show(replace(notice, chat_id=self._open_chat_id))

    def say_why_not(self, reason: str) -> None:
        """For a command that cannot be carried out just now."""
        self.show_here(Notice(_WHY_NOT, reason))

    def withdraw_why_not(self) -> None:
        self.dismiss(_WHY_NOT)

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
        else:
            self.say_why_not("There is no deletion to undo.")

    def enter_chat(self, chat_id: str) -> None:
        """A passing remark with no button has been read by now, so it is not taken along."""
        if chat_id != self._open_chat_id:
            self._open_chat_id = chat_id
            self._keep_only(lambda notice: bool(notice.action) or not notice.expires)

    def _on_changed(self) -> None:
        self._timer.start()
        self.changed.emit()

    def _expire(self) -> None:
        self._keep_only(lambda notice: not notice.expires)

    def _keep_only(self, is_kept: Callable[[Notice], bool]) -> None:
        self.showing = {topic: notice for topic, notice in self.showing.items() if is_kept(notice)}
        self.changed.emit()
