"""The repetition switch, its strength, and the highlight that shows what it does."""

from PySide6.QtWidgets import QWidget

from backend.chat.settings import STRENGTHS
from gui.state.app import AppState
from gui.state.preferences.flags import HIGHLIGHT_REPEATS
from gui.views.widgets import STRETCH, Segments, Switch, column, label, preference_switch, row

_WHAT_IT_DOES = "Steers away from phrases it has used. Names, links, numbers and code stay exact."


class RepetitionControls(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._chats = chats = state.chats
        self._model = state.model
        self._hint = label(kind="hint", wrap=True)
        self._switch = Switch("Reduce repetition")
        self._strength = Segments(STRENGTHS, lambda choice: chats.change_settings(repetition_strength=choice))
        highlight = preference_switch(
            state.preferences, HIGHLIGHT_REPEATS, "Highlight repeated phrases", height=14
        )
        self.setLayout(
            column(
                row(label("Reduce repetition", "heading"), STRETCH, self._switch),
                self._hint,
                self._strength,
                row(label("Highlight repeated phrases", wrap=True), highlight),
            )
        )
        self._switch.clicked.connect(lambda on: chats.change_settings(reduce_repetition=on))
        for signal in (chats.opened, chats.settings_changed, state.model.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        settings = self._chats.current.settings
        self._hint.setText((self._model.info and self._model.info.repetition_note) or _WHAT_IT_DOES)
        self._switch.setChecked(settings.reduce_repetition)
        self._strength.select(settings.repetition_strength)
        self._strength.setVisible(settings.reduce_repetition)
