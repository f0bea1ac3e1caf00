"""The right-hand panel: what shapes the open chat's replies."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from gui.state.app import AppState
from gui.views.controls.keywords.editor import StopEditor
from gui.views.controls.number_fields import NumberFields
from gui.views.controls.presets_menu import PresetsMenu
from gui.views.controls.repetition import RepetitionControls
from gui.views.widgets import (
    STRETCH,
    Fold,
    MenuButton,
    Switch,
    column,
    fit_to_lines,
    frame,
    label,
    row,
    rule,
    show_in_editor,
    typed_text,
)
from gui.views.widgets.bounded_box import BoundedTextBox

_SAMPLING = ("temperature", "top_k", "top_p", "min_p", "seed", "max_tokens", "context_length")
_PENALTIES = ("repetition_penalty", "frequency_penalty", "presence_penalty")


class ControlsPanel(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._chats = chats = state.chats
        stop_editor = StopEditor(state)
        self._model = state.model
        self._reasoning = Switch("Reasoning first")
        self._reasoning_row = frame(row(label("Think before answering", "heading"), STRETCH, self._reasoning))
        self._system = BoundedTextBox(placeholderText="How should the model behave?", tabChangesFocus=True)
        self._system.setAccessibleName("System prompt")
        fit_to_lines(self._system, least=3, most=11, padding=24)
        sampling = Fold("Sampling", NumberFields(state, _SAMPLING))
        self._count_prompt = Switch("Penalise the prompt too")
        count_prompt = row(label("Count the prompt and earlier turns", wrap=True), self._count_prompt)
        penalties = Fold("Classic penalties", frame(column(NumberFields(state, _PENALTIES), count_prompt)))
        presets = MenuButton("Presets", PresetsMenu(state.presets, self))
        content = column(
            stop_editor,
            rule(),
            RepetitionControls(state),
            rule(),
            self._reasoning_row,
            column(row(label("System prompt", "heading"), STRETCH, presets), self._system, spacing=4),
            column(sampling, penalties, spacing=0),
            STRETCH,
            spacing=16,
            margins=(16, 8, 16, 16),
        )
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(frame(content))
        self.setLayout(column(scroller))
        self.setFocusProxy(stop_editor)
        self._show_settings()
        self._reasoning.clicked.connect(lambda on: chats.change_settings(reasoning=on))
        state.model.changed.connect(self._show_reasoning)
        self._count_prompt.clicked.connect(lambda on: chats.change_settings(penalize_prompt=on))
        self._system.textChanged.connect(
            lambda: chats.change_settings(system_prompt=typed_text(self._system))
        )
        chats.opened.connect(self._show_settings)
        chats.settings_replaced.connect(self._show_settings)

    def _show_settings(self) -> None:
        settings = self._chats.current.settings
        self._show_reasoning()
        self._count_prompt.setChecked(settings.penalize_prompt)
        show_in_editor(self._system, settings.system_prompt)

    def _show_reasoning(self) -> None:
        usual = self._model.info.defaults.reasoning if self._model.info else None
        chosen = self._chats.current.settings.reasoning
        self._reasoning_row.setVisible(usual is not None)
        self._reasoning.setChecked(bool(usual if chosen is None else chosen))
