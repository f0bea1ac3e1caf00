"""Settings, the list of shortcuts, and About."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QGridLayout, QLabel, QLayout, QMainWindow, QMenu, QWidget

from backend.files import data_folder
from gui.desktop.logs import log_path
from gui.state.app import AppState
from gui.state.diagnostics import diagnostics, version_of
from gui.state.preferences import flags as preferences
from gui.theme import MODES, theme
from gui.views.dialogs.common import Dialog, open_in_desktop
from gui.views.widgets import (
    STRETCH,
    Button,
    ElidedLabel,
    IconButton,
    Item,
    Segments,
    column,
    label,
    preference_switch,
    row,
    rule,
)

_SWITCHES = (
    (preferences.ENTER_SENDS, "Enter sends", "Otherwise Enter breaks the line, and Ctrl+Enter sends."),
    (preferences.READ_AHEAD, "Read ahead while I type", "Replies start sooner, for a little more power."),
    (preferences.INSPECTOR, "Inspector", "Colours the latest reply by how likely each token was."),
)
_OTHER_KEYS = {
    "Send; break the line": "Enter; Shift+Enter",
    "Edit your last message": "Up",
    "Rename; delete a listed chat": "F2; Delete",
    "Scroll the transcript": "PgUp; PgDown",
    "Start; end of the transcript": "Home; End",
}


def _setting(name: str, detail: str, *controls: Item) -> QLayout:
    return row(column(label(name), ElidedLabel("hint", detail), spacing=2), STRETCH, *controls, spacing=16)


class SettingsDialog(Dialog):
    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent, "Settings", 540)
        self._appearance = state.appearance
        self._zoom = label()
        modes = Segments(MODES, state.appearance.set_mode)
        modes.select(theme().mode)
        smaller = IconButton("minus", "Smaller text", lambda: state.appearance.zoom_by(-1))
        larger = IconButton("plus", "Larger text", lambda: state.appearance.zoom_by(1))
        self.fill(
            _setting("Theme", "System follows your desktop.", modes),
            _setting("Text size", "For messages.", row(smaller, self._zoom, larger, spacing=4)),
            rule(),
            *(
                _setting(name, detail, preference_switch(state.saver, flag, name))
                for flag, name, detail in _SWITCHES
            ),
            rule(),
            _setting(
                "Chats and backups",
                str(data_folder()),
                Button("Open folder", lambda: open_in_desktop(data_folder())),
            ),
            row(STRETCH, self.default_button("Done", self.accept)),
        )
        theme().changed.connect(self._show_zoom)
        self._show_zoom()

    def _show_zoom(self) -> None:
        self._zoom.setText(f"{theme().zoom}%")


class ShortcutsDialog(Dialog):
    """Made from the menus, so it cannot fall behind them."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window, "Keyboard shortcuts", 720)
        keys = _OTHER_KEYS | {
            action.text().replace("&", "").rstrip("…"): action.shortcut().toString(
                QKeySequence.SequenceFormat.NativeText
            )
            for menu in window.menuBar().findChildren(QMenu)
            for action in menu.actions()
            if not action.shortcut().isEmpty()
        }
        grid = QGridLayout()
        rows = (len(keys) + 1) // 2
        grid.setHorizontalSpacing(24)
        grid.setVerticalSpacing(6)
        for index, (name, shortcut) in enumerate(keys.items()):
            side, line = divmod(index, rows)
            grid.addWidget(label(name), line, 2 * side)
            grid.addWidget(label(shortcut, "muted"), line, 2 * side + 1)
        self.fill(grid, row(STRETCH, self.default_button("Done", self.accept)))


class AboutDialog(Dialog):
    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent, "About Caesura", 460)
        self._report = diagnostics(state.model.info)
        logo = QLabel()
        logo.setPixmap(QApplication.windowIcon().pixmap(48, 48))
        title = column(
            label("Caesura", "title"), label(f"Version {version_of('caesura-chat')}", "muted"), spacing=0
        )
        report = label(self._report, "hint", wrap=True)
        report.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._copy = Button("Copy diagnostics", self._copy_report)
        show_log = Button("Show the log", lambda: open_in_desktop(log_path()))
        buttons = row(self._copy, show_log, STRETCH, self.default_button("Done", self.accept))
        self.fill(row(logo, title, STRETCH, spacing=16), report, buttons)

    def _copy_report(self) -> None:
        QApplication.clipboard().setText(self._report)
        self._copy.setText("Copied")
