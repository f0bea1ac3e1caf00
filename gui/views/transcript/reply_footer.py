"""The line under a finished reply: how it ended, its buttons, and its speed."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QFrame, QSizePolicy

from backend import Finished, FinishReason, Message
from backend.chat.endings import describe_ending, describe_steering
from gui.state.app import AppState
from gui.state.models.labels import short_name
from gui.views.widgets import Button, ElidedLabel, IconButton, row, show_text

_NO_DECIMALS_FROM = 10  # tokens a second


class ReplyFooter(QFrame):
    detours_toggled = Signal()

    def __init__(self, state: AppState, message: Message, tools: QBoxLayout) -> None:
        """`tools` holds the buttons that every message has, the last of which is More."""
        super().__init__()
        self._state = state
        self._message = message
        self._ending = ElidedLabel()
        self._continue = Button("Continue", state.replies.resume, "link")
        self._steered = Button("Steered", self.detours_toggled.emit, "link")
        self._steered.setToolTip("Show or hide where, and from what")
        self._retry = IconButton("refresh", "Retry", partial(state.replies.retry, message))
        tools.insertWidget(tools.count() - 1, self._retry)
        self._speed = ElidedLabel("hint")
        self._speed.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

        line = row(self._ending, self._continue, self._steered, tools, self._speed, spacing=4)
        line.setAlignment(self._ending, Qt.AlignmentFlag.AlignVCenter)
        # The speed gets only the room that the others leave.
        line.setStretchFactor(self._speed, 1)
        self._speed.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(line)

    def refresh(self) -> None:
        message = self._message
        is_last = message.id == self._state.chats.current.current_id
        self._continue.setVisible(message.can_continue and is_last)
        for button in (self._retry, self._continue):
            button.setEnabled(self._state.replies.can_start)

        ending = message.ending
        words = describe_ending(ending) if _is_ending_worth_telling(message) else ""
        show_text(self._ending, words, _look_of(ending))
        steering = describe_steering(ending) if ending else ""
        self._steered.setText(steering or "Steered")
        self._steered.setVisible(bool(steering))
        if ending and ending.first_token_seconds is not None:
            self._show_speed(ending)

    def _show_speed(self, ending: Finished) -> None:
        parts = (_describe_rate(ending.tokens_per_second), self._name_if_not_loaded())
        self._speed.setText(" · ".join(filter(None, parts)))
        self._speed.set_details(
            f"{self._message.model}\n"
            f"{ending.reply_tokens:,} tokens after a prompt of {ending.prompt_tokens:,}\n"
            f"First token in {ending.first_token_seconds:.2f} s"
        )

    def _name_if_not_loaded(self) -> str:
        """The name of the model that wrote the reply, unless the header shows it already."""
        name = self._message.model or ""
        loaded = self._state.model.info
        return "" if loaded and loaded.name == name else short_name(name)


def _look_of(ending: Finished | None) -> str:
    if ending and ending.hit:
        return "stop-chip"
    if ending and ending.reason is FinishReason.NO_WAY_ROUND:
        return "warning-chip"
    return "hint"


def _is_ending_worth_telling(message: Message) -> bool:
    if message.is_unfinished:
        return True
    ending = message.ending
    if ending is None or ending.error:  # an error has a card of its own
        return False
    is_imported = not ending.engine and ending.reason is FinishReason.END_OF_TURN
    return not is_imported


def _describe_rate(tokens_per_second: float | None) -> str:
    if not tokens_per_second:
        return ""
    decimals = 0 if tokens_per_second >= _NO_DECIMALS_FROM else 1
    return f"{tokens_per_second:.{decimals}f} tok/s"
