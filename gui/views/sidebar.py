"""The list of chats."""

from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QMenu

from gui.state.chats import UNTITLED, Chats
from gui.views.widgets import STRETCH, Button, IconButton, column, frame, label, plain_tooltip, row, styled

_CHAT_ID = Qt.ItemDataRole.UserRole


class Sidebar(QFrame):
    def __init__(self, chats: Chats, new_chat: QAction) -> None:
        super().__init__()
        styled(self, "left-panel")
        self.setFixedWidth(224)
        self._chats = chats
        button = Button(" New chat", new_chat.trigger, icon="plus")
        self._list = QListWidget()
        self._list.setAccessibleName("Chats")
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._heading = label(kind="hint")
        self._tools = frame(
            row(
                IconButton("pencil-outline", "Rename chat", self.rename_current, size=24),
                IconButton("trash-can-outline", "Delete chat", self.delete_current, size=24),
                spacing=0,
            )
        )
        self._heading.setFixedHeight(24)
        heading = row(self._heading, STRETCH, self._tools, margins=(8, 8, 0, 0))
        self.setLayout(column(button, heading, self._list, spacing=4, margins=(8, 8, 8, 8)))
        self._menu = QMenu(self)
        for text, key, act in (("Rename", "F2", self.rename_current), ("Delete", "Del", self.delete_current)):
            action = self._menu.addAction(text, QKeySequence(key))
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.triggered.connect(act)
            self._list.addAction(action)
        self._list.itemSelectionChanged.connect(self._open_selected)
        self._list.itemChanged.connect(lambda item: chats.rename(item.data(_CHAT_ID), item.text()))
        self._list.customContextMenuRequested.connect(self._open_menu)
        chats.list_changed.connect(self._refresh)
        chats.opened.connect(self._refresh)
        self._refresh()

    def rename_current(self) -> None:
        if items := self._list.selectedItems():
            self.show()
            self._list.editItem(items[0])

    def delete_current(self) -> None:
        self._chats.delete(self._chats.current.id)

    def _refresh(self) -> None:
        titles = self._chats.titles
        self._heading.setText("Chats" if titles else "Your chats will appear here")
        self._tools.setVisible(self._chats.current.id in titles)
        with QSignalBlocker(self._list):
            while self._list.count() > len(titles):
                self._list.takeItem(self._list.count() - 1)
            self._list.clearSelection()
            for index, (chat_id, title) in enumerate(titles.items()):
                item = self._list.item(index) or QListWidgetItem(self._list)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setText(title or UNTITLED)
                item.setToolTip(plain_tooltip(title))
                item.setData(_CHAT_ID, chat_id)
                if chat_id == self._chats.current.id:
                    self._list.setCurrentItem(item)
                    item.setSelected(True)
        self._list.viewport().update()

    def _open_selected(self) -> None:
        if items := self._list.selectedItems():
            self._chats.open(items[0].data(_CHAT_ID))

    def _open_menu(self, position: QPoint) -> None:
        if self._list.itemAt(position):
            self._menu.popup(self._list.viewport().mapToGlobal(position))
