"""The open branch of the open chat."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from backend import Message
from gui.state.app import AppState
from gui.views.message import MessageView, ReplyView, message_view
from gui.views.widgets import STRETCH, centered, column, discard, frame

# Views exist only for the latest messages, and for earlier ones once the reader scrolls up to them.
_PAGE = 24
_NEAR_TOP, _NEAR_END = 200, 8


class Transcript(QScrollArea):
    def __init__(self, state: AppState) -> None:
        super().__init__(widgetResizable=True)
        self._state = state
        self._views: list[MessageView] = []
        self._first = 0
        # While set, the view stays this far from the end as the content changes size.
        self._from_end: int | None = 0
        self._column = column(STRETCH, spacing=16)
        self.setAccessibleName("Transcript")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(frame(centered(frame(self._column), (24, 24, 24, 8))))
        self.verticalScrollBar().rangeChanged.connect(self._keep_place)
        self.verticalScrollBar().actionTriggered.connect(self._on_scrolled)
        state.chats.opened.connect(self._open)
        state.chats.branch_changed.connect(self._show_branch)
        state.replies.streamed.connect(self._refresh_message)
        state.replies.changed.connect(self._refresh_all)
        state.model.changed.connect(self._refresh_all)
        state.saver.preference_changed.connect(self._refresh_all)
        self._open()

    def _open(self) -> None:
        self._remove_from(0)
        self._first = max(0, len(self._state.chats.current.messages) - _PAGE)
        self._from_end = 0
        self._show_branch()

    def _show_branch(self) -> None:
        chat, active = self._state.chats.current, self._state.replies.active
        messages = chat.messages[self._first :]
        if self._first and not messages:
            self._open()
            return
        same = [view.message is message for view, message in zip(self._views, messages, strict=False)]
        self._remove_from([*same, False].index(False))
        for message in messages[len(self._views) :]:
            self._insert(len(self._views), message)
        if active and messages and active.message is messages[-1]:
            self._from_end = 0
        self._keep_place()

    def _insert(self, index: int, message: Message) -> None:
        view = message_view(self._state, message)
        self._views.insert(index, view)
        self._column.insertWidget(index, view)

    def _remove_from(self, index: int) -> None:
        for view in self._views[index:]:
            discard(view)
        del self._views[index:]

    def _refresh_message(self, message: Message) -> None:
        view = self._views[-1] if self._views else None
        if isinstance(view, ReplyView) and view.message is message:
            if self._from_end:  # the reader is further up, and new text must not move them
                self._from_end = None
            view.show_more()

    def _refresh_all(self) -> None:
        for view in self._views:
            view.refresh()

    def _keep_place(self) -> None:
        if self._from_end is not None:
            bar = self.verticalScrollBar()
            bar.setValue(bar.maximum() - self._from_end)

    def _on_scrolled(self) -> None:
        bar = self.verticalScrollBar()
        distance = bar.maximum() - bar.sliderPosition()
        self._from_end = 0 if distance <= _NEAR_END else None
        if self._first and bar.sliderPosition() < _NEAR_TOP:
            self._from_end = distance
            earlier = self._state.chats.current.messages[: self._first][-_PAGE:]
            self._first -= len(earlier)
            for index, message in enumerate(earlier):
                self._insert(index, message)
