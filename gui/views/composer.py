"""Where the user types."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QInputMethodEvent, QKeyEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from gui.state.app import AppState
from gui.views.widgets import Button, column, elided, is_enter, label, row, show_in_editor, styled, typed_text

_MAX_LINES = 8


class _Editor(QPlainTextEdit):
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__(placeholderText="Message…", tabChangesFocus=True)
        styled(self, "bare")
        self.setAccessibleName("Message")
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.1)
        self.setFont(font)
        self._composing = False
        self.document().documentLayout().documentSizeChanged.connect(self._fit_height)
        self._fit_height()

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = bool(event.preeditString())
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not is_enter(event):
            super().keyPressEvent(event)
        elif self._composing:
            return  # this Enter belongs to the input method
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        else:
            self.submitted.emit()

    def _fit_height(self) -> None:
        lines = min(max(1, int(self.document().size().height())), _MAX_LINES)
        self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 10)


class Composer(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        styled(self, "composer")
        self._state = state
        self._editor = _Editor()
        self._hint = label(kind="hint", wrap=True)
        self._send = Button("Send", state.replies.send, "primary")
        self._stop = Button("Stop", state.replies.stop)
        self._stop.setToolTip("Esc")
        for button in (self._send, self._stop):
            button.setMinimumWidth(72)
        buttons = row(self._hint, self._send, self._stop, margins=(4, 0, 0, 0))
        self.setLayout(column(self._editor, buttons, spacing=4, margins=(8, 8, 8, 8)))
        self.setFocusProxy(self._editor)
        self._editor.submitted.connect(state.replies.send)
        self._editor.textChanged.connect(self._on_typed)
        state.chats.opened.connect(self._show_draft)
        state.chats.draft_replaced.connect(self._show_draft)
        state.replies.changed.connect(self._refresh)
        self._show_draft()

    def _on_typed(self) -> None:
        self._state.chats.set_draft(typed_text(self._editor))
        self._refresh()

    def _show_draft(self) -> None:
        show_in_editor(self._editor, self._state.chats.current.draft)
        self._refresh()

    def _refresh(self) -> None:
        replies, chat = self._state.replies, self._state.chats.current
        busy = replies.active is not None or replies.waiting_for_model
        self._send.setVisible(not busy)
        self._stop.setVisible(busy)
        self._send.setEnabled(bool(chat.draft.strip()))
        if replies.waiting_for_model:
            hint = "This goes as soon as the model is ready"
        elif replies.active and replies.active.chat is not chat:
            hint = f"Replying in “{elided(self._hint, replies.active.chat.title, 160)}”"
        else:
            hint = "Esc stops the reply" if busy else "Shift+Enter breaks the line"
        self._hint.setText(hint)
