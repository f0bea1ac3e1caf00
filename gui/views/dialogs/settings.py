"""The dialog for the preferences that hold for the whole app."""

from PySide6.QtWidgets import QLayout, QWidget

from backend.files import data_folder
from gui.state.app import AppState
from gui.state.preferences.flags import ENTER_SENDS, INSPECTOR, READ_AHEAD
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
    (ENTER_SENDS, "Enter sends", "Otherwise Enter breaks the line, and Ctrl+Enter sends."),
    (READ_AHEAD, "Read ahead while I type", "Replies start sooner, for a little more power."),
    (INSPECTOR, "Inspector", "Colours the latest reply by how likely each token was."),
)


class SettingsDialog(Dialog):
    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent, "Settings", width=540)
        self._state = state
        self._zoom = label()
        self.fill(
            self._make_theme_row(),
            self._make_text_size_row(),
            rule(),
            *self._make_switch_rows(),
            rule(),
            _make_data_folder_row(),
            self.done_row(),
        )
        theme().changed.connect(self._show_zoom)
        self._show_zoom()

    def _make_theme_row(self) -> QLayout:
        modes = Segments(MODES, self._state.appearance.set_mode)
        modes.select(theme().mode)
        return _setting_row("Theme", "System follows your desktop.", modes)

    def _make_text_size_row(self) -> QLayout:
        appearance = self._state.appearance
        smaller = IconButton("minus", "Smaller text", lambda: appearance.zoom_by(-1))
        larger = IconButton("plus", "Larger text", lambda: appearance.zoom_by(1))
        return _setting_row("Text size", "For messages.", row(smaller, self._zoom, larger, spacing=4))

    def _make_switch_rows(self) -> list[QLayout]:
        return [
            _setting_row(name, detail, preference_switch(self._state.preferences, flag, name))
            for flag, name, detail in _SWITCHES
        ]

    def _show_zoom(self) -> None:
        self._zoom.setText(f"{theme().zoom}%")


def _make_data_folder_row() -> QLayout:
    open_folder = Button("Open folder", lambda: open_in_desktop(data_folder()))
    return _setting_row("Chats and backups", str(data_folder()), open_folder)


def _setting_row(name: str, detail: str, control: Item) -> QLayout:
    caption = column(label(name), ElidedLabel("hint", detail), spacing=2)
    return row(caption, STRETCH, control, spacing=16)
