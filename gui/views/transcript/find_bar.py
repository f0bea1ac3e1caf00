"""Find in the open chat."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QFrame

from gui.state.app import AppState
from gui.views.widgets import IconButton, SearchField, label, row, styled


class FindBar(QFrame):
    closed = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        styled(self, "header")
        self._search = search = state.search
        self._field = SearchField("Find in this chat")
        self._count = label(kind="hint")
        earlier = IconButton("chevron-up", "Earlier match", partial(search.step, -1))
        later = IconButton("chevron-down", "Later match", partial(search.step, 1))
        self._arrows = earlier, later
        close = IconButton("close", "Close find", self._close)
        self.setLayout(row(self._field, self._count, earlier, later, close, spacing=4, margins=(16, 8, 8, 8)))
        self._field.textChanged.connect(search.find)
        self._field.returnPressed.connect(self._step)
        self._field.escaped.connect(self._close)
        search.marks_changed.connect(self._show_count)
        state.chats.opened.connect(self.hide)
        for signal in (state.chats.branch_changed, state.replies.finished):
            signal.connect(self._find_again)
        self.hide()

    def open(self) -> None:
        self.show()
        self._field.setFocus()
        self._field.selectAll()
        self._search.find(self._field.text())
        self._show_count()

    def _find_again(self) -> None:
        if self.isVisible():
            self._search.find(self._field.text(), jump=False)

    def _step(self) -> None:
        self._search.step(1 if QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier else -1)

    def _close(self) -> None:
        self.hide()
        self._search.find("")
        self.closed.emit()

    def _show_count(self) -> None:
        search = self._search
        found = f"{search.place + 1:,} of {len(search.matches):,}" if search.matches else "No matches"
        self._count.setText(found if search.wanted else "")
        for arrow in self._arrows:
            arrow.setEnabled(bool(search.matches))
