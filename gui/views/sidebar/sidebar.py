"""New chat, search, and the list of chats."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame

from gui.state.app import AppState
from gui.views.sidebar.chat_list import ChatList
from gui.views.widgets import Button, IconButton, SearchField, column, label, row, styled

if TYPE_CHECKING:
    from gui.views.sidebar.results import Results


class Sidebar(QFrame):
    def __init__(self, state: AppState, new_chat: QAction, new_temporary: QAction) -> None:
        super().__init__()
        styled(self, "left-panel")
        self.setFixedWidth(232)
        self._state = state
        self.chats = ChatList(state.chats)
        self._query = SearchField("Search chats")
        self._nothing = label("No chat has all of those words.", "hint", wrap=True)
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._nothing.setContentsMargins(8, 8, 8, 8)
        temporary = IconButton("incognito", "New temporary chat", new_temporary.trigger, size=32)
        top = row(Button(" New chat", new_chat.trigger, icon="plus"), temporary, spacing=4)
        layout = self._layout = column(top, self._query, self.chats, self._nothing, margins=(8, 8, 8, 8))
        layout.setStretchFactor(self._nothing, 1)
        self.setLayout(layout)
        self.setFocusProxy(self._query)
        self._timer = QTimer(self, singleShot=True, interval=40)
        self._timer.timeout.connect(self._search)
        self._query.textChanged.connect(lambda: self._timer.start())
        self._query.escaped.connect(self._query.clear)
        self._query.returnPressed.connect(self._open_first)
        for action in (new_chat, new_temporary):
            action.triggered.connect(self._query.clear)
        state.chats.deleting.connect(lambda: self._timer.start())
        self._nothing.hide()

    def rename_chat(self) -> None:
        """A chat is renamed in the list, so search results make way for that."""
        chats = self._state.chats
        if chats.current.id not in chats.summaries:
            self._state.notices.say_why_not("This chat is empty; it can be renamed once it has a message.")
            return
        if self._query.text():
            self._query.clear()
            self._search()
        self.chats.rename_selected()

    @cached_property
    def _results(self) -> "Results":
        from gui.views.sidebar.results import Results  # not at launch, as Qt is slow to set its classes up

        self._layout.addWidget(results := Results(self._state.search))
        return results

    def _search(self) -> None:
        if query := self._query.text().strip():
            self._results.show_for(query)
        self.chats.setVisible(not query)
        self._results.setVisible(bool(query and self._results.results))
        self._nothing.setVisible(bool(query and not self._results.results))

    def _open_first(self) -> None:
        self._timer.stop()
        self._search()
        if self._results.isVisible():
            self._results.setFocus()
            self._results.setCurrentRow(0)
