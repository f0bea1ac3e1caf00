"""Puts the parts of the window together."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QAction,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QMainWindow, QWidget

from backend import Message
from backend.chat.endings import describe_ending
from gui.state.app import AppState
from gui.state.preferences.flags import SHOW_CHATS, SHOW_CONTROLS
from gui.views.chat_page import ChatPage
from gui.views.composer.message_box import local_files
from gui.views.header import Header
from gui.views.menus.commands import Commands
from gui.views.sidebar.sidebar import Sidebar
from gui.views.widgets import Deferred, column, frame, row, styled
from gui.views.widgets.tab_order import move_focus

_NARROW = 1120
_ANNOUNCED_CHARACTERS = 2000


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._is_narrow = False
        self.setWindowTitle("Caesura")
        self.setMinimumSize(860, 480)  # or three columns would keep it from ever getting narrow
        self.resize(self.screen().availableSize().boundedTo(QSize(1240, 800)))
        self.restoreGeometry(QByteArray.fromBase64(state.saver.preferences.get("geometry", "").encode()))
        commands = self._commands = Commands(self, state)
        sidebar = Sidebar(state, commands.new_chat, commands.new_temporary)
        header = Header(state.model, commands)
        page = ChatPage(state, commands.dialogs)
        self._controls = styled(Deferred(self._make_controls), "right-panel")
        self._controls.setFixedWidth(328)
        self.setCentralWidget(frame(row(sidebar, column(header, page, spacing=0), self._controls, spacing=0)))
        commands.show_chats.toggled.connect(self._make_room_for_chats)
        commands.show_controls.toggled.connect(self._make_room_for_controls)
        for panel, action in ((sidebar, commands.show_chats), (self._controls, commands.show_controls)):
            panel.setVisible(action.isChecked())
            action.toggled.connect(panel.setVisible)
        self._fold_for(self.width())
        for action in (commands.new_chat, commands.new_temporary, commands.write):
            action.triggered.connect(lambda: page.setFocus())
        for action, switch, act in (
            (commands.add_keyword, commands.show_controls, self._controls.focus_content),
            (commands.search, commands.show_chats, sidebar.setFocus),
            (commands.rename, commands.show_chats, sidebar.rename_chat),
        ):
            action.triggered.connect(partial(_in_panel, switch, act))
        commands.find.triggered.connect(page.find_bar.open)
        commands.attach.triggered.connect(page.composer.ask_for_files)
        for signal in (commands.export.triggered, sidebar.chats.export_asked):
            signal.connect(lambda: commands.dialogs.export(sidebar.chats.selected_ids()))
        self.setAcceptDrops(True)
        commands.pin.triggered.connect(sidebar.chats.toggle_pin)
        commands.delete.triggered.connect(sidebar.chats.delete_selected)
        state.replies.finished.connect(self._announce)
        state.replies.needs_model.connect(commands.choose_model.trigger)
        page.setFocus()

    def come_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self.centralWidget(), forward) or super().focusNextPrevChild(forward)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fold_for(event.size().width())

    def changeEvent(self, event: QEvent) -> None:
        """The command line may have added chats meanwhile, or the day may have changed."""
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.isVisible():
            self._state.chats.reload_list()
            QTimer.singleShot(5000, self, self._state.recovery.back_up_if_due)
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(local_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        """A transcript opens, and any other file is attached. The message box attaches both."""
        self._state.imports.open_or(local_files(event.mimeData()), self._state.draft.attach)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._state.saver.set_preference("geometry", self.saveGeometry().toBase64().toStdString())
        event.setAccepted(self._state.closing.may_close())
        if event.isAccepted():
            self.closed.emit()

    def _fold_for(self, width: int) -> None:
        """A window too narrow for three columns shows one side panel at a time."""
        if (width < _NARROW) != self._is_narrow:
            self._is_narrow, flag = width < _NARROW, self._state.saver.flag
            self._commands.show_chats.setChecked(flag(SHOW_CHATS) and not self._is_narrow)
            self._commands.show_controls.setChecked(flag(SHOW_CONTROLS))

    def _make_room_for_chats(self, are_shown: bool) -> None:
        if self._is_narrow:
            wanted = self._commands.show_controls.isChecked() or self._state.saver.flag(SHOW_CONTROLS)
            self._commands.show_controls.setChecked(wanted and not are_shown)

    def _make_room_for_controls(self, are_shown: bool) -> None:
        if self._is_narrow and are_shown:
            self._commands.show_chats.setChecked(False)

    def _make_controls(self) -> QWidget:
        from gui.views.controls.panel import ControlsPanel

        return ControlsPanel(self._state)

    def _announce(self, reply: Message) -> None:
        said = f"Reply done. {describe_ending(reply.ending)}. {reply.text[:_ANNOUNCED_CHARACTERS]}"
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, said))


def _in_panel(switch: QAction, act: Callable[[], None], *_: object) -> None:
    switch.setChecked(True)
    act()
