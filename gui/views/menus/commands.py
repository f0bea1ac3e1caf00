"""The window's menus and shortcuts."""

from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu

from backend import CaesuraError
from gui.state.app import AppState
from gui.state.notices import Notice
from gui.state.preferences import flags as preferences
from gui.theme import MODES, theme
from gui.views.dialogs.launchers import Launchers
from gui.views.menus.edit_commands import add_clipboard_commands
from gui.views.models.device_menu import DeviceMenu
from gui.views.widgets import add_action

_KEYS = QKeySequence.StandardKey


def _platform(standard: QKeySequence.StandardKey, otherwise: str) -> str:
    return QKeySequence(standard).toString() if "+" in QKeySequence(standard).toString() else otherwise


class Commands:
    """Those that only move the focus are connected by the window.

    One that cannot be carried out says why, since a shortcut is pressed without a look at its menu.
    """

    def __init__(self, window: QMainWindow, state: AppState) -> None:
        self._state = state
        self._window = window
        self.dialogs = dialogs = Launchers(state, window)
        menus = window.menuBar()
        self._fill_file(menus.addMenu("&File"))
        self._fill_edit(menus.addMenu("&Edit"))
        self._fill_chat(menus.addMenu("&Chat"))
        self._fill_view(menus.addMenu("&View"))
        help_menu = menus.addMenu("&Help")
        add_action(help_menu, "&Keyboard shortcuts", dialogs.shortcuts, "Ctrl+/")
        add_action(help_menu, "Add Caesura to the &launcher", self._add_to_launcher)
        about = add_action(help_menu, "&About Caesura", dialogs.about)
        about.setMenuRole(QAction.MenuRole.AboutRole)

    def _fill_file(self, menu: QMenu) -> None:
        state = self._state
        window = self._window
        self.new_chat = add_action(menu, "&New chat", state.chats.new, _KEYS.New)
        self.new_temporary = add_action(
            menu, "New &temporary chat", state.chats.new_temporary, "Ctrl+Shift+N"
        )
        menu.addSeparator()
        add_action(menu, "&Open transcripts…", self.dialogs.open_transcripts, _KEYS.Open)
        self.export = add_action(menu, "&Export…", keys=_KEYS.Save)
        menu.addSeparator()
        settings = add_action(
            menu,
            "&Settings…",
            self.dialogs.settings,
            _platform(_KEYS.Preferences, "Ctrl+,"),
        )
        settings.setMenuRole(QAction.MenuRole.PreferencesRole)
        add_action(menu, "&Quit", window.close, _platform(_KEYS.Quit, "Ctrl+Q")).setMenuRole(
            QAction.MenuRole.QuitRole
        )

    def _fill_edit(self, menu: QMenu) -> None:
        add_action(menu, "&Undo delete", self._state.notices.undo, "Ctrl+Shift+T")
        menu.addSeparator()
        add_clipboard_commands(menu, self._window, self._state.notices)
        menu.addSeparator()
        self.find = add_action(menu, "&Find in this chat", keys=_KEYS.Find)
        self.search = add_action(menu, "&Search all chats", keys="Ctrl+Shift+F")

    def _fill_chat(self, menu: QMenu) -> None:
        state = self._state
        self.choose_model = add_action(menu, "Choose a &model…", self.dialogs.models, "Ctrl+L")
        self.devices = DeviceMenu(state, menu)
        menu.addMenu(self.devices)
        self.add_keyword = add_action(menu, "Add a stop &keyword", keys="Ctrl+K")
        self.write = add_action(menu, "&Write a message", keys="Ctrl+I")
        self.attach = add_action(menu, "&Attach files…", keys="Ctrl+U")
        menu.addSeparator()
        # Esc is often pressed for no reason, so this one is disabled instead.
        self._stop = add_action(menu, "&Stop the reply", state.replies.stop, "Esc")
        for signal in (state.replies.changed, state.chats.opened):
            signal.connect(self._enable_stop)
        self._enable_stop()
        add_action(menu, "Re&try the last reply", self._retry, "Ctrl+R")
        add_action(menu, "Co&ntinue the last reply", state.replies.resume, "Ctrl+G")
        add_action(menu, "&Copy the last reply", self._copy_last_reply, "Ctrl+Shift+C")
        menu.addSeparator()
        self.pin = add_action(menu, "&Pin or unpin chat", keys="Ctrl+Shift+P")
        self.rename = add_action(menu, "&Rename chat")
        self.delete = add_action(menu, "&Delete chat")

    def _fill_view(self, menu: QMenu) -> None:
        appearance = self._state.appearance
        self.show_chats = self._add_switch(menu, "&Chats", "Ctrl+B", preferences.SHOW_CHATS)
        self.show_controls = self._add_switch(menu, "C&ontrols", "Ctrl+J", preferences.SHOW_CONTROLS)
        self._add_switch(menu, "&Inspector", "Ctrl+Shift+I", preferences.INSPECTOR)
        menu.addSeparator()
        larger = add_action(menu, "La&rger text", partial(self._zoom_by, 1))
        larger.setShortcuts([QKeySequence(_KEYS.ZoomIn), QKeySequence("Ctrl+=")])
        add_action(menu, "S&maller text", partial(self._zoom_by, -1), _KEYS.ZoomOut)
        add_action(menu, "&Usual text size", partial(self._zoom_by, 0), "Ctrl+0")
        menu.addSeparator()
        group = QActionGroup(menu)
        themes = {
            mode: add_action(menu, f"&{mode.title()} theme", partial(appearance.set_mode, mode))
            for mode in MODES
        }
        for action in themes.values():
            group.addAction(action).setCheckable(True)
        menu.aboutToShow.connect(lambda: themes[theme().mode].setChecked(True))

    def _add_to_launcher(self) -> None:
        from gui.desktop.menu_entry import add_to_launcher

        try:
            notice = Notice("launcher", f"Caesura is now among your applications ({add_to_launcher()}).")
        except CaesuraError as error:
            notice = Notice("launcher", str(error), is_error=True)
        self._state.notices.show(notice)

    def _enable_stop(self) -> None:
        replies = self._state.replies
        self._stop.setEnabled(replies.active is not None or replies.waiting_for_model)

    def _retry(self) -> None:
        messages = self._state.chats.current.messages
        if not messages:
            self._state.notices.say_why_not("This chat is empty, so there is no reply to retry.")
        elif messages[-1].role == "assistant":
            self._state.replies.retry(messages[-1])
        else:  # its reply has been deleted
            self._state.replies.answer()

    def _copy_last_reply(self) -> None:
        replies = [message for message in self._state.chats.current.messages if message.role == "assistant"]
        if not replies:
            self._state.notices.say_why_not("This chat has no reply to copy.")
        elif not replies[-1].text:
            self._state.notices.say_why_not("The last reply has no text to copy.")
        else:
            QApplication.clipboard().setText(replies[-1].text)
            self._state.notices.show(Notice("copied", "Copied the last reply."))

    def _zoom_by(self, steps: int) -> None:
        before = theme().zoom
        self._state.appearance.zoom_by(steps)
        if theme().zoom == before:
            size = {1: "largest", -1: "smallest", 0: "usual"}[steps]
            self._state.notices.say_why_not(f"The text is at its {size} size already.")

    def _add_switch(self, menu: QMenu, text: str, keys: str, flag: preferences.Flag) -> QAction:
        saver = self._state.saver
        action = add_action(menu, text, keys=keys)
        action.setCheckable(True)
        action.setChecked(saver.flag(flag))
        action.triggered.connect(lambda: saver.set_preference(flag.key, action.isChecked()))
        saver.watch(flag, lambda: action.setChecked(saver.flag(flag)))
        return action
