"""The place above the message box where a call waits, in sight wherever the transcript is scrolled to."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from gui.state.app import AppState
from gui.views.widgets import column, discard, has_focus_within

if TYPE_CHECKING:
    from gui.views.composer.approval_card import ApprovalCard


class WaitingCallPlace(QFrame):
    """Each call gets a new card, so a press that began on one call's button cannot end on another's."""

    focus_given_up = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._card: ApprovalCard | None = None
        self._column = column()
        self.setLayout(self._column)
        chats = state.chats
        for signal in (chats.opened, chats.branch_changed, state.replies.changed, state.tools.changed):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        waiting = self._state.approvals.waiting_in(self._state.chats.current)
        if self._card and (waiting is None or waiting.call is not self._card.call):
            if has_focus_within(self._card):
                self.focus_given_up.emit()
            discard(self._card)
            self._card = None
        if waiting and self._card is None:
            from gui.views.composer.approval_card import ApprovalCard  # not needed at launch

            self._card = ApprovalCard(self._state, waiting.call)
            self._column.addWidget(self._card)
        if waiting and self._card:
            self._card.show_call(waiting)
        self.setVisible(waiting is not None)
