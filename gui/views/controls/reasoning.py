"""The reasoning switch and the levels of effort, each only for a model that has it."""

from PySide6.QtWidgets import QFrame

from backend.chat.settings import EFFORTS, Effort
from gui.state.app import AppState
from gui.views.widgets import STRETCH, Segments, Switch, column, label, row

_SWITCH_NAME = "Think before answering"
_EFFORT_NAME = "Reasoning effort"
_AUTO = "auto"  # offered where the model's own level is not known, as on a server
_LEVELS: dict[str, Effort | None] = {_AUTO: None, **{effort: effort for effort in EFFORTS}}


class ReasoningControls(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._reasoning = state.reasoning
        self._heading = label(kind="heading")
        self._switch = Switch("Reasoning first")
        self._hint = label(kind="hint", wrap=True)
        self._effort = Segments(list(_LEVELS), lambda level: self._reasoning.set_effort(_LEVELS[level]))
        self._effort.setAccessibleName(_EFFORT_NAME)
        self._effort.setToolTip(_EFFORT_NAME)
        self.setLayout(column(row(self._heading, STRETCH, self._switch), self._hint, self._effort))

        self._switch.clicked.connect(self._reasoning.switch)
        self._reasoning.changed.connect(self.refresh)

    def refresh(self) -> None:
        reasoning = self._reasoning
        choices = reasoning.choices
        self.setVisible(choices.has_switch or bool(choices.efforts))
        self._heading.setText(_SWITCH_NAME if choices.has_switch else _EFFORT_NAME)
        self._switch.setVisible(choices.has_switch)
        self._switch.setChecked(reasoning.is_on)

        flag = reasoning.overruled_flag
        self._hint.setText(f"This switch overrules {flag} in the system prompt.")
        self._hint.setVisible(bool(flag))

        self._effort.offer(choices.efforts if choices.default_effort else [_AUTO, *choices.efforts])
        self._effort.select(reasoning.effort or _AUTO)
        self._effort.setVisible(reasoning.is_on and bool(choices.efforts))
