"""The left panel: New chat, a search field, and below them the chats or what the search found."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QLabel, QLayout

from gui.state.app import AppState
from gui.views.sidebar.chat_list import ChatList
from gui.views.widgets import Button, IconButton, SearchField, column, label, row, styled

if TYPE_CHECKING:
    from gui.views.sidebar.results import Results

_WIDTH = 232
_TYPING_PAUSE_MS = 40


class Sidebar(QFrame):
    def __init__(self, state: AppState, new_chat: QAction, new_temporary: QAction) -> None:
        super().__init__()
        styled(self, "left-panel")
        self.setFixedWidth(_WIDTH)
        self._state = state
        self.chats = ChatList(state.chats)
        self._query = SearchField("Search chats")
        self._no_results = _make_no_results_label()
        buttons = _make_buttons(new_chat, new_temporary)
        self._column = column(buttons, self._query, self.chats, self._no_results, margins=8)
        self._column.setStretchFactor(self._no_results, 1)
        self.setLayout(self._column)
        self.setFocusProxy(self._query)

        self._connect_search()
        new_chat.triggered.connect(self._query.clear)
        new_temporary.triggered.connect(self._query.clear)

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
        # Imported at the first search, since Qt's classes for painting rows would slow the launch.
        from gui.views.sidebar.results import Results

        results = Results(self._state.search)
        self._column.addWidget(results)
        return results

    def _connect_search(self) -> None:
        self._search_timer = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._search_timer.timeout.connect(self._search)
        self._query.textChanged.connect(self._search_soon)
        self._query.escaped.connect(self._query.clear)
        self._query.returnPressed.connect(self._open_first_result)
        self._state.chats.deleting.connect(self._search_soon)

    def _search_soon(self) -> None:
        self._search_timer.start()

    def _search(self) -> None:
        query = self._query.text().strip()
        is_searching = bool(query)
        if is_searching:
            self._results.show_for(query)
        has_hits = bool(self._results.hits)
        self.chats.setVisible(not is_searching)
        self._results.setVisible(is_searching and has_hits)
        self._no_results.setVisible(is_searching and not has_hits)

    def _open_first_result(self) -> None:
        self._search_timer.stop()
        self._search()
        if self._results.isVisible():
            self._results.setFocus()
            self._results.setCurrentRow(0)


def _make_buttons(new_chat: QAction, new_temporary: QAction) -> QLayout:
    return row(
        Button(" New chat", new_chat.trigger, icon="plus"),  # the space sets the caption off from the icon
        IconButton("incognito", "New temporary chat", new_temporary.trigger, size=32),
        spacing=4,
    )


def _make_no_results_label() -> QLabel:
    no_results = label("No chat has all of those words.", "hint", wrap=True)
    no_results.setAlignment(Qt.AlignmentFlag.AlignTop)
    no_results.setContentsMargins(8, 8, 8, 8)
    no_results.hide()
    return no_results
