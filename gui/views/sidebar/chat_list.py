"""The list of chats, under the headings of their groups."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem, QMenu

from gui.state.chats.chats import UNTITLED, Chats
from gui.views.widgets import add_action, plain_tooltip, scroll_smoothly, small_font

CHAT_ID = Qt.ItemDataRole.UserRole  # the role under which an item holds its chat's id
_CHATS_A_PAGE = 60
_NEAR_END = 200  # pixels from the end of the list, at which the next page is added
_CHAT_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable


class _Row(NamedTuple):
    text: str
    chat_id: str | None = None  # a heading has none


class ChatList(QListWidget):
    """Holds the first page of chats, and more as the reader scrolls down."""

    export_asked = Signal()

    def __init__(self, chats: Chats) -> None:
        super().__init__()
        self._chats = chats
        self._most_chats = _CHATS_A_PAGE
        self._rows: list[_Row] = []  # what the items show
        self.setAccessibleName("Chats")
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        scroll_smoothly(self)
        self._make_context_menu()
        self._connect_signals()
        # Qt measures the rows once, when one is first selected. By then they need the style sheet's padding.
        self.ensurePolished()
        self._refresh()

    def selected_ids(self) -> list[str]:
        """With nothing selected, the open chat's."""
        return [item.data(CHAT_ID) for item in self.selectedItems()] or [self._chats.current.id]

    def rename_selected(self) -> None:
        if items := self.selectedItems():
            self.scrollToItem(items[0])
            self.editItem(items[0])

    def delete_selected(self) -> None:
        self._chats.delete(self.selected_ids())

    def toggle_pin(self) -> None:
        self._chats.pin(self.selected_ids(), not self._are_selected_pinned())

    def selectAll(self) -> None:
        """Also the chats on pages that are not listed yet."""
        self._most_chats = len(self._chats.all_ids()) + _CHATS_A_PAGE
        self._refresh()
        super().selectAll()

    def showEvent(self, event: QShowEvent) -> None:
        """Until it is shown, the list does not know its height, and cannot scroll to the open chat."""
        super().showEvent(event)
        if not event.spontaneous():
            self._scroll_to_current()

    def _make_context_menu(self) -> None:
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._menu = QMenu(self)
        self._pin = add_action(self._menu, "Pin", self.toggle_pin)
        self._add_action_with_key("Rename", self.rename_selected, "F2")
        self._add_action_with_key("Delete", self.delete_selected, "Del")
        add_action(self._menu, "Export…", self.export_asked.emit)

    def _add_action_with_key(self, text: str, run: Callable[[], None], key: str) -> None:
        """The key works while the list has the focus, also with the menu closed."""
        action = add_action(self._menu, text, run, key)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.addAction(action)

    def _connect_signals(self) -> None:
        self.itemSelectionChanged.connect(self._open_selected)
        self.itemChanged.connect(lambda item: self._rename(item))
        self.customContextMenuRequested.connect(self._open_menu)
        self.verticalScrollBar().valueChanged.connect(self._show_more_near_end)
        self._chats.list_changed.connect(self._refresh)
        self._chats.opened.connect(self._refresh)
        self._chats.opened.connect(self._select_current)

    def _are_selected_pinned(self) -> bool:
        summaries = self._chats.summaries
        return all(chat_id in summaries and summaries[chat_id].pinned for chat_id in self.selected_ids())

    def _rename(self, item: QListWidgetItem) -> None:
        # The item now shows what was typed. Marked as stale, it is written again even if the name is refused.
        self._rows[self.row(item)] = _Row("")
        self._chats.rename(item.data(CHAT_ID), item.text())

    def _refresh(self) -> None:
        rows = self._wanted_rows()
        if rows == self._rows:
            return
        has_only_grown = bool(self._rows) and rows[: len(self._rows)] == self._rows
        with QSignalBlocker(self):
            self._update_items(rows)
        self._rows = rows
        if not (has_only_grown and self.selectedItems()):
            self._select_current()

    def _wanted_rows(self) -> list[_Row]:
        rows = []
        last_group = ""
        for group, chat in self._chats.listed(self._most_chats):
            if group != last_group:
                rows.append(_Row(group))
                last_group = group
            rows.append(_Row(chat.title or UNTITLED, chat.id))
        return rows or [_Row("Your chats will appear here")]

    def _update_items(self, rows: list[_Row]) -> None:
        """Touches only the items that differ."""
        while self.count() > len(rows):
            self.takeItem(self.count() - 1)
        for index, row in enumerate(rows):
            if index >= len(self._rows) or self._rows[index] != row:
                item = self.item(index) or QListWidgetItem(self)
                self._show_row(item, row)

    def _show_row(self, item: QListWidgetItem, row: _Row) -> None:
        item.setText(row.text)
        item.setData(CHAT_ID, row.chat_id)
        if row.chat_id:
            item.setFont(self.font())
            item.setFlags(_CHAT_FLAGS)
            item.setToolTip(plain_tooltip(row.text))
        else:
            item.setFont(small_font(self))
            item.setFlags(Qt.ItemFlag.NoItemFlags)
            item.setToolTip("")

    def _select_current(self) -> None:
        with QSignalBlocker(self):
            self.clearSelection()
            for index, row in enumerate(self._rows):
                if row.chat_id == self._chats.current.id:
                    self.setCurrentRow(index)
                    self.item(index).setSelected(True)
        self._scroll_to_current()
        self.viewport().update()

    def _scroll_to_current(self) -> None:
        if not self.selectedItems():
            return
        index = self.currentRow()
        if index == 1:
            index = 0  # the first chat brings its heading into sight too
        self.scrollToItem(self.item(index))

    def _show_more_near_end(self, position: int) -> None:
        is_near_end = position >= self.verticalScrollBar().maximum() - _NEAR_END
        if is_near_end and self._most_chats <= len(self._chats.summaries):
            self._most_chats += _CHATS_A_PAGE
            self._refresh()

    def _open_selected(self) -> None:
        items = self.selectedItems()
        if len(items) == 1:
            self._chats.open(items[0].data(CHAT_ID))

    def _open_menu(self, position: QPoint) -> None:
        item = self.itemAt(position)
        if item and item.data(CHAT_ID):
            self._pin.setText("Unpin" if self._are_selected_pinned() else "Pin")
            self._menu.popup(self.viewport().mapToGlobal(position))
