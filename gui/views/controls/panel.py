"""Puts the right-hand panel together."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from gui.state.app import AppState
from gui.views.controls.keywords.editor import StopEditor
from gui.views.controls.number_fields import NumberFields
from gui.views.controls.penalties import Penalties
from gui.views.controls.prompt import SystemPrompt
from gui.views.controls.reasoning import ReasoningControls
from gui.views.controls.repetition import RepetitionControls
from gui.views.widgets import STRETCH, Fold, column, frame, rule

_SAMPLING = ("temperature", "top_k", "top_p", "min_p", "seed", "max_tokens", "context_length")


class ControlsPanel(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        stop_editor = StopEditor(state)
        reasoning = ReasoningControls(state)
        sampling = Fold("Sampling", NumberFields(state, _SAMPLING))
        penalties = Fold("Classic penalties", Penalties(state))
        content = column(
            stop_editor,
            rule(),
            RepetitionControls(state),
            rule(),
            reasoning,
            SystemPrompt(state),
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
        reasoning.refresh()  # only now, since without a parent it would open as a window of its own
