"""Stands in for a message while it is being edited."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from backend import Message
from gui.state.app import AppState
from gui.views.composer.message_box import MessageBox
from gui.views.widgets import STRETCH, Button, column, label, row, show_in_editor, styled, typed_text


class MessageEditor(QFrame):
    def __init__(self, state: AppState, message: Message, done: Callable[[], None]) -> None:
        super().__init__()
        styled(self, "composer")
        self._state = state
        self._message = message
        self._done = done
        self._box = MessageBox("Edited text", state.preferences, most_lines=16, takes_escape=True)
        show_in_editor(self._box, state.edits.in_progress[message.id])
        is_user = message.role == "user"
        self._save = Button("Save", lambda: self._finish(False), "" if is_user else "primary")
        self._send = Button("Send", lambda: self._finish(True), "primary")
        hint = label("The old version is kept.", "hint", wrap=True)
        buttons = row(
            hint,
            STRETCH,
            Button("Cancel", self._cancel, "flat"),
            self._save,
            self._send,
            margins=(4, 0, 0, 0),
        )
        self.setLayout(column(self._box, buttons, spacing=4, margins=(8, 8, 8, 8)))
        self._send.setVisible(is_user)
        self.setFocusProxy(self._box)
        self._box.textChanged.connect(self.refresh)
        self._box.submitted.connect((self._send if is_user else self._save).click)
        self._box.escaped.connect(self._cancel)
        self.refresh()

    def refresh(self) -> None:
        text = self._state.edits.in_progress[self._message.id] = typed_text(self._box)
        can_save = bool(text.strip() or self._message.attachments) and self._state.edits.are_possible
        self._save.setEnabled(can_save)
        self._send.setEnabled(can_save and self._state.replies.can_start)

    def _finish(self, answer_again: bool) -> None:
        text = typed_text(self._box)
        self._cancel()
        if answer_again or text != self._message.text:
            self._state.edits.save(self._message, text, answer_again)

    def _cancel(self) -> None:
        self._state.edits.end_edit(self._message)
        self._done()
