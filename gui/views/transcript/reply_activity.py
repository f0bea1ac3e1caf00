"""The line under a reply that says what the model is doing."""

from PySide6.QtWidgets import QFrame

from backend import Message
from gui.state.replies.replies import Replies
from gui.views.widgets import STRETCH, label, progress_bar, row, show_progress

_HEIGHT = 28  # that of the footer which takes its place, so that the text does not jump


class ReplyActivity(QFrame):
    def __init__(self, replies: Replies, message: Message) -> None:
        super().__init__()
        self._replies = replies
        self._message = message
        self._label = label(kind="hint")
        self._bar = progress_bar("Reading the prompt", width=120)
        self.setLayout(row(self._label, self._bar, STRETCH))
        self.setFixedHeight(_HEIGHT)

    @property
    def shows_progress(self) -> bool:
        return not self._bar.isHidden()

    def refresh(self) -> None:
        active = self._replies.active
        progress = active.progress if active else None
        if progress and progress.done < progress.total:
            self._label.setText(f"Reading {progress.done:,} of {progress.total:,} tokens")
            show_progress(self._bar, progress.done, progress.total)
            self._bar.setVisible(progress.done > 0)
        else:
            is_thinking = self._message.reasoning and not self._message.text
            self._label.setText("Thinking…" if is_thinking else "Writing…")
            self._bar.setVisible(False)
