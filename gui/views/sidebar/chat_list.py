"""The chats, in their groups."""

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem, QMenu

from gui.state.chats.chats import UNTITLED, Chats
from gui.views.widgets import add_action, plain_tooltip

CHAT_ID = Qt.ItemDataRole.UserRole
_PAGE = 60
_CHAT_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable


class ChatList(QListWidget):
    """It holds the first page of chats, and more as the reader scrolls down."""

    export_asked = Signal()

    def __init__(self, chats: Chats) -> None:
        super().__init__()
        self._chats = chats
        self._most = _PAGE
        self._rows: list[tuple[str | None, str]] = []
        self.setAccessibleName("Chats")
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._menu = QMenu(self)
        self._pin = add_action(self._menu, "Pin", self.toggle_pin)
        for text, act, key in (
            ("Rename", self.rename_selected, "F2"),
            ("Delete", self.delete_selected, "Del"),
        ):
            action = add_action(self._menu, text, act, key)
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            self.addAction(action)
        add_action(self._menu, "Export…", self.export_asked.emit)
        self.itemSelectionChanged.connect(self._open_selected)
        self.itemChanged.connect(lambda item: self._rename(item))
        self.customContextMenuRequested.connect(self._open_menu)
        self.verticalScrollBar().valueChanged.connect(self._show_more_at_end)
        chats.list_changed.connect(self._refresh)
        chats.opened.connect(self._refresh)
        chats.opened.connect(self._select_current)
        # Qt measures the rows when one is selected, and does not again when the style's padding arrives.
        self.ensurePolished()
        self._refresh()

    def selected_ids(self) -> list[str]:
        return [item.data(CHAT_ID) for item in self.selectedItems()] or [self._chats.current.id]

    def rename_selected(self) -> None:
        if items := self.selectedItems():
            self.scrollToItem(items[0])
            self.editItem(items[0])

    def delete_selected(self) -> None:
        self._chats.delete(self.selected_ids())

    def toggle_pin(self) -> None:
        self._chats.pin(self.selected_ids(), not self._are_pinned())

    def selectAll(self) -> None:
        self._most = len(self._chats.all_ids()) + _PAGE
        self._refresh()
        super().selectAll()

    def showEvent(self, event: QShowEvent) -> None:
        """Until now the list did not know its height, so it could not scroll to the open chat."""
        super().showEvent(event)
        if not event.spontaneous():
            self._scroll_to_current()

    def _are_pinned(self) -> bool:
        return all((chat := self._chats.summaries.get(key)) and chat.pinned for key in self.selected_ids())

    def _rename(self, item: QListWidgetItem) -> None:
        self._rows[self.row(item)] = (None, "")  # so that it is drawn again, even if the name is refused
        self._chats.rename(item.data(CHAT_ID), item.text())

    def _refresh(self) -> None:
        rows: list[tuple[str | None, str]] = []
        last_group = ""
        for group, chat in self._chats.listed(self._most):
            rows += [(None, group)] * (group != last_group) + [(chat.id, chat.title or UNTITLED)]
            last_group = group
        rows = rows or [(None, "Your chats will appear here")]
        if rows == self._rows:
            return
        with QSignalBlocker(self):
            while self.count() > len(rows):
                self.takeItem(self.count() - 1)
            for index, (chat_id, text) in enumerate(rows):
                if index >= len(self._rows) or self._rows[index] != rows[index]:
                    self._show_row(self.item(index) or QListWidgetItem(self), chat_id, text)
        grew_only = self._rows and rows[: len(self._rows)] == self._rows
        self._rows = rows
        if not (grew_only and self.selectedItems()):
            self._select_current()

    def _show_row(self, item: QListWidgetItem, chat_id: str | None, text: str) -> None:
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * (1 if chat_id else 0.9))
        item.setFont(font)
        item.setFlags(_CHAT_FLAGS if chat_id else Qt.ItemFlag.NoItemFlags)
        item.setText(text)
        item.setToolTip(plain_tooltip(text if chat_id else ""))
        item.setData(CHAT_ID, chat_id)

    def _select_current(self) -> None:
        with QSignalBlocker(self):
            self.clearSelection()
            for index, (chat_id, _) in enumerate(self._rows):
                if chat_id == self._chats.current.id:
                    self.setCurrentRow(index)
                    self.item(index).setSelected(True)
        self._scroll_to_current()
        self.viewport().update()

    def _scroll_to_current(self) -> None:
        if self.selectedItems():
            row = self.currentRow()
            self.scrollToItem(self.item(0 if row == 1 else row))  # with the first heading

    def _show_more_at_end(self, position: int) -> None:
        if position >= self.verticalScrollBar().maximum() - 200 and self._most <= len(self._chats.summaries):
            self._most += _PAGE
            self._refresh()

    def _open_selected(self) -> None:
        if len(items := self.selectedItems()) == 1:
            self._chats.open(items[0].data(CHAT_ID))

    def _open_menu(self, position: QPoint) -> None:
        if (item := self.itemAt(position)) and item.data(CHAT_ID):
            self._pin.setText("Unpin" if self._are_pinned() else "Pin")
            self._menu.popup(self.viewport().mapToGlobal(position))
