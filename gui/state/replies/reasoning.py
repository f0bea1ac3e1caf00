"""Whether the model reasons in the open chat, and how hard."""

from PySide6.QtCore import QObject, Signal

from backend.chat.reasoning_choices import SYSTEM_PROMPT_FLAGS, ReasoningChoices
from backend.chat.settings import Effort
from gui.state.chats.chats import Chats
from gui.state.chats.defaults import REASONING_KEY
from gui.state.models.model import ModelState
from gui.state.preferences.preferences import Preferences
from gui.state.replies.replies import Replies


class ReasoningSettings(QObject):
    """The values are those that the next reply will have, so they depend on the model as well as the chat."""

    changed = Signal()

    def __init__(self, chats: Chats, model: ModelState, replies: Replies, preferences: Preferences) -> None:
        super().__init__()
        self._chats = chats
        self._model = model
        self._replies = replies
        self._preferences = preferences
        for signal in (chats.opened, chats.settings_changed, model.changed):
            signal.connect(self.changed)

    @property
    def choices(self) -> ReasoningChoices:
        return self._model.info.reasoning if self._model.info else ReasoningChoices()

    @property
    def is_on(self) -> bool:
        """A model that has levels of effort but no switch always reasons."""
        if not self.choices.has_switch:
            return bool(self.choices.efforts)
        return bool(self.choices.switch_for(self._chats.current.settings))

    @property
    def effort(self) -> Effort | None:
        """None leaves it to the model."""
        return self.choices.effort_for(self._chats.current.settings)

    @property
    def overruled_flag(self) -> str:
        """A flag in the system prompt that says otherwise than the switch."""
        flagged = self.choices.flagged_by(self._chats.current.settings.system_prompt)
        return "" if flagged is None or flagged == self.is_on else SYSTEM_PROMPT_FLAGS[flagged]

    def switch(self, is_on: bool) -> None:
        """Off also holds for a reply that is being written.

        New chats start the same way. Back at the model's default, they leave it to each model again.
        """
        self._preferences.set(REASONING_KEY, None if is_on == self.choices.on_by_default else is_on)
        self._chats.change_settings(reasoning=is_on)
        if not is_on:
            self._replies.writer.stop_reasoning()

    def set_effort(self, effort: Effort | None) -> None:
        if self.choices.always_reasons:  # it has no switch with which to undo an "off" from another model
            self._preferences.set(REASONING_KEY, None)
        self._chats.change_settings(reasoning_effort=effort)
