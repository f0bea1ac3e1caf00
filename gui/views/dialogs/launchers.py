"""Opens the window's dialogs. Each is imported when it is first asked for, which keeps the launch short."""

from PySide6.QtWidgets import QMainWindow

from gui.state.app import AppState
from gui.views.dialogs.common import show_text_dialog


class Launchers:
    def __init__(self, state: AppState, window: QMainWindow) -> None:
        self._state = state
        self._window = window
        state.saver.rescue_asked.connect(self._rescue)
        state.imports.details_asked.connect(self._show_import_details)

    def models(self) -> None:
        from gui.views.models.manager import ModelManager

        ModelManager(self._state, self._window).open()

    def hub_token(self) -> None:
        from gui.views.models.forms import ask_for_token

        ask_for_token(self._state.model_library, self._window)

    def settings(self) -> None:
        from gui.views.dialogs.app_dialogs import SettingsDialog

        SettingsDialog(self._state, self._window).open()

    def shortcuts(self) -> None:
        from gui.views.dialogs.app_dialogs import ShortcutsDialog

        ShortcutsDialog(self._window).open()

    def about(self) -> None:
        from gui.views.dialogs.app_dialogs import AboutDialog

        AboutDialog(self._state, self._window).open()

    def open_transcripts(self) -> None:
        from gui.views.dialogs.transcript_dialogs import ask_to_open

        ask_to_open(self._state, self._window)

    def export(self, selected: list[str]) -> None:
        from gui.views.dialogs.transcript_dialogs import ExportDialog

        ExportDialog(self._state, self._window, selected).open()

    def _rescue(self, unsaved: list[str]) -> None:
        from gui.views.dialogs.transcript_dialogs import ask_to_save

        ask_to_save(self._state, self._window, unsaved or [self._state.chats.current.id], "json")

    def _show_import_details(self, notes: str) -> None:
        show_text_dialog(self._window, "Import", "What could not be brought along.", notes)
