"""The settings that go into the prompt: whether to reason, and the system prompt."""

from PySide6.QtWidgets import QFrame

from gui.state.app import AppState
from gui.views.controls.presets_menu import PresetsMenu
from gui.views.widgets import (
    STRETCH,
    MenuButton,
    Switch,
    column,
    fit_to_lines,
    label,
    row,
    show_in_editor,
    typed_text,
)
from gui.views.widgets.bounded_box import BoundedTextBox


class ReasoningSwitch(QFrame):
    """Shows only for a model whose reasoning can be switched."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._chats = state.chats
        self._model = state.model
        self._switch = Switch("Reasoning first")
        self.setLayout(row(label("Think before answering", "heading"), STRETCH, self._switch))

        self._switch.clicked.connect(lambda is_on: self._chats.change_settings(reasoning=is_on))
        self._model.changed.connect(self.refresh)
        self._chats.opened.connect(self.refresh)
        self._chats.settings_replaced.connect(self.refresh)

    def refresh(self) -> None:
        info = self._model.info
        default = info.defaults.reasoning if info else None
        chosen = self._chats.current.settings.reasoning
        self.setVisible(default is not None)
        self._switch.setChecked(bool(default if chosen is None else chosen))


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
