"""Puts the parts of the window together."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QResizeEvent
from PySide6.QtWidgets import QMainWindow

from gui.state.app import AppState
from gui.theme import theme
from gui.views.chat_page import ChatPage
from gui.views.commands import Commands
from gui.views.controls_panel import ControlsPanel
from gui.views.header import Header
from gui.views.sidebar import Sidebar
from gui.views.tab_order import move_focus
from gui.views.widgets import column, frame, row

_NARROW = 1000


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._is_narrow = False
        theme().set_mode(state.saver.preferences.get("theme", "system"))
        self.setWindowTitle("Caesura")
        self.resize(self.screen().availableSize().boundedTo(QSize(1240, 800)))
        commands = self._commands = Commands(self, state)
        sidebar = Sidebar(state.chats, commands.new_chat)
        header = Header(state.model, commands)
        page = ChatPage(state, commands.choose_model.trigger)
        self._controls = ControlsPanel(state)
        self.setCentralWidget(frame(row(sidebar, column(header, page, spacing=0), self._controls, spacing=0)))
        for panel, action in ((sidebar, commands.show_chats), (self._controls, commands.show_controls)):
            panel.setVisible(action.isChecked())
            action.toggled.connect(panel.setVisible)
        for action in (commands.new_chat, commands.write):
            action.triggered.connect(lambda: page.setFocus())
        commands.add_keyword.triggered.connect(self._focus_keywords)
        state.replies.needs_model.connect(commands.choose_model.trigger)
        page.setFocus()

    def come_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self.centralWidget(), forward) or super().focusNextPrevChild(forward)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The chat list folds away while the window is too narrow for three columns."""
        is_narrow = event.size().width() < _NARROW
        if is_narrow != self._is_narrow:
            self._is_narrow = is_narrow
            wanted = self._state.saver.preferences.get("show_chats", True)
            self._commands.show_chats.setChecked(wanted and not is_narrow)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._state.may_close())
        if event.isAccepted():
            self.closed.emit()

    def _focus_keywords(self) -> None:
        self._commands.show_controls.setChecked(True)
        self._controls.setFocus()
