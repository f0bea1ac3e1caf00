"""The system prompt, and the presets."""

from PySide6.QtWidgets import QFrame

from gui.state.app import AppState
from gui.views.controls.presets_menu import PresetsMenu
from gui.views.widgets import (
    STRETCH,
    MenuButton,
    column,
    fit_to_lines,
    label,
    row,
    show_in_editor,
    typed_text,
)
from gui.views.widgets.bounded_box import BoundedTextBox


class SystemPrompt(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._chats = state.chats
        self._box = BoundedTextBox(placeholderText="How should the model behave?", tabChangesFocus=True)
        self._box.setAccessibleName("System prompt")
        fit_to_lines(self._box, least=3, most=11, padding=24)
        presets = MenuButton("Presets", PresetsMenu(state.presets, self))
        heading = row(label("System prompt", "heading"), STRETCH, presets)
        self.setLayout(column(heading, self._box, spacing=4))
        self._refresh()

        self._box.textChanged.connect(self._on_typed)
        self._chats.opened.connect(self._refresh)
        self._chats.settings_replaced.connect(self._refresh)

    def _refresh(self) -> None:
        show_in_editor(self._box, self._chats.current.settings.system_prompt)

    def _on_typed(self) -> None:
        self._chats.change_settings(system_prompt=typed_text(self._box))
