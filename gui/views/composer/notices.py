"""The notices above the composer."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QWidget

from gui.state.notices import Notice, Notices
from gui.views.widgets import (
    Button,
    IconButton,
    column,
    discard,
    frame,
    label,
    progress_bar,
    row,
    show_progress,
)


class NoticeList(QWidget):
    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self._notices = notices
        self._cards: list[QWidget] = []
        self._bars: dict[str, QProgressBar] = {}
        notices.progressed.connect(self._show_progress)
        self._column = column()
        self.setLayout(self._column)
        notices.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        for card in self._cards:
            discard(card)
        self._bars.clear()
        self._cards = [self._card(notice) for notice in self._notices.in_front]
        for card in self._cards:
            self._column.addWidget(card)
        if self.parentWidget() or not self._cards:
            self.setVisible(bool(self._cards))

    def _show_progress(self, topic: str, percent: int) -> None:
        if bar := self._bars.get(topic):
            show_progress(bar, percent, 100)

    def _card(self, notice: Notice) -> QWidget:
        text = label(notice.text, wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)  # it may hold a command
        line = row(text, margins=(12, 8, 8, 8))
        if notice.has_bar:
            bar = self._bars[notice.topic] = progress_bar(notice.text)
            bar.setFixedWidth(120)
            show_progress(bar, 0, 0)
            line.addWidget(bar)
        if notice.action:
            line.addWidget(Button(notice.action_label, partial(self._notices.act, notice)))
        if not notice.has_bar:
            line.addWidget(IconButton("close", "Dismiss", partial(self._notices.dismiss, notice.topic)))
        return frame(line, "error-card" if notice.is_error else "card")
