"""Where the user types."""

from PySide6.QtWidgets import QFrame

from gui.state.app import AppState
from gui.state.preferences.flags import ENTER_SENDS
from gui.views.composer.message_box import MessageBox
from gui.views.dialogs.common import choose_file_to_open
from gui.views.widgets import (
    STRETCH,
    Button,
    ElidedLabel,
    IconButton,
    column,
    frame,
    label,
    progress_bar,
    row,
    show_in_editor,
    show_progress,
    styled,
    typed_text,
)
from gui.views.widgets.attachment_chips import DraftAttachments


class Composer(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        styled(self, "composer")
        self._state = state
        self.box = MessageBox("Message", state.saver)
        self._hint = ElidedLabel("hint")
        self._used = label(kind="hint")
        self._bar = progress_bar("Context in use")
        self._bar.setFixedWidth(48)
        self._meter = frame(row(self._bar, self._used, spacing=6))
        self._send = Button("Send", state.replies.send, "primary")
        self._stop = Button("Stop", state.replies.stop)
        self._stop.setToolTip("Esc")
        for button in (self._send, self._stop):
            button.setMinimumWidth(72)
        attach = IconButton("paperclip", "Attach files", self.ask_for_files, size=32)
        buttons = row(attach, self._hint, STRETCH, self._meter, self._send, self._stop)
        self.setLayout(column(DraftAttachments(state), self.box, buttons, spacing=4, margins=(8, 8, 8, 8)))
        self.setFocusProxy(self.box)
        self.box.submitted.connect(state.replies.send)
        self.box.can_attach = True
        self.box.long_text_given.connect(state.long_pastes.offer)
        self.box.files_given.connect(state.draft.attach)
        self.box.textChanged.connect(self._on_typed)
        state.chats.opened.connect(self._show_draft)
        state.chats.draft_replaced.connect(self._show_draft)
        for signal in (state.replies.changed, state.draft.files_changed, state.saver.preference_changed):
            signal.connect(self._refresh)
        for signal in (state.draft.measured, state.model.changed):
            signal.connect(self._show_meter)
        self._show_draft()
        self._show_meter()

    def ask_for_files(self) -> None:
        choose_file_to_open(self._state.saver, self, "Attach files", self._state.draft.attach, several=True)

    def _on_typed(self) -> None:
        self._state.chats.set_draft(typed_text(self.box))
        self._refresh()

    def _show_draft(self) -> None:
        show_in_editor(self.box, self._state.chats.current.draft)
        self._refresh()

    def _refresh(self) -> None:
        state = self._state
        replies = self._state.replies
        chat = self._state.chats.current
        busy = replies.active is not None or replies.waiting_for_model
        self._send.setVisible(not busy)
        self._stop.setVisible(busy)
        self._send.setEnabled(bool(chat.draft.strip() or chat.draft_attachments))
        if replies.waiting_for_model:
            hint = "This goes as soon as a model is ready"
        elif replies.active and replies.active.is_stopping:
            hint = "Stopping…"
        elif replies.active and replies.active.chat is not chat:
            hint = f"Replying in “{replies.active.chat.title}”"
        elif busy:
            hint = "Esc stops the reply"
        elif state.chats.is_temporary(chat.id):
            hint = "Temporary: this chat is not saved"
        else:
            hint = "Shift+Enter breaks the line" if state.saver.flag(ENTER_SENDS) else "Ctrl+Enter sends"
        self._hint.setText(hint)

    def _show_meter(self) -> None:
        draft = self._state.draft
        limit = self._state.draft.context_length
        info = self._state.model.info
        self.box.setPlaceholderText(
            f"Message, to be sent to {info.server}…" if info and info.server else "Message…"
        )
        self.box.viewport().update()  # Qt does not redraw a placeholder that only changes its words
        self._meter.setVisible(limit is not None)
        if limit:
            used = draft.history_tokens + draft.own_tokens
            too_long = draft.own_tokens >= limit
            show_progress(self._bar, min(used, limit), limit)
            styled(self._used, "error" if too_long else "warning" if used > limit else "hint")
            self._used.setText(f"{'Too long: ' * too_long}{used:,} / {limit:,}")
            consequence = (
                "This message is too long to send." if too_long else "Older turns make room when it is full."
            )
            self._meter.setToolTip(
                f"Tokens of the model's context in use, with what you have typed. {consequence}"
            )
