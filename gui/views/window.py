"""Puts the parts of the window together."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow

from gui.state.app import AppState
from gui.theme import theme
from gui.views.chat_page import ChatPage
from gui.views.commands import Commands
from gui.views.controls_panel import ControlsPanel
from gui.views.header import Header
from gui.views.sidebar import Sidebar
from gui.views.widgets import column, frame, row


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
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
        commands.new_chat.triggered.connect(lambda: page.setFocus())
        commands.add_keyword.triggered.connect(self._focus_keywords)
        state.replies.needs_model.connect(commands.choose_model.trigger)
        page.setFocus()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._state.may_close())
        if event.isAccepted():
            self.closed.emit()

    def _focus_keywords(self) -> None:
        self._commands.show_controls.setChecked(True)
        self._controls.setFocus()
