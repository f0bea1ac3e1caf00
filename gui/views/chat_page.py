"""The middle of the window: the transcript, or a welcome, above the composer."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from gui.state.app import AppState
from gui.views.composer.composer import Composer
from gui.views.composer.notices import NoticeList
from gui.views.dialogs.launchers import Launchers
from gui.views.models.card import ModelCard
from gui.views.transcript.find_bar import FindBar
from gui.views.widgets import STRETCH, Deferred, centered, column, frame, label


class ChatPage(QWidget):
    def __init__(self, state: AppState, dialogs: Launchers) -> None:
        super().__init__()
        self._state = state
        self._transcript = Deferred(self._make_transcript)
        self._welcome = self._make_welcome()
        card = ModelCard(state, dialogs)
        composer = Composer(state)
        self.composer = composer
        self.find_bar = FindBar(state)
        below = frame(column(card, NoticeList(state.notices), composer))
        layout = column(
            self.find_bar, self._transcript, self._welcome, centered(below, (24, 8, 24, 16)), spacing=0
        )
        for filler in (self._transcript, self._welcome):
            layout.setStretchFactor(filler, 1)
        self.setLayout(layout)
        self.setFocusProxy(composer)
        self.find_bar.closed.connect(self.setFocus)
        state.chats.opened.connect(self._refresh)
        state.chats.branch_changed.connect(self._refresh)
        card.refresh()
        self._refresh()

    def _make_transcript(self) -> QWidget:
        from gui.views.transcript.transcript import Transcript

        transcript = Transcript(self._state)
        self.composer.box.up_from_empty.connect(transcript.edit_last_question)
        self.composer.box.paged.connect(transcript.turn_page)
        transcript.focus_given_up.connect(self.setFocus)
        return transcript

    def _make_welcome(self) -> QWidget:
        logo = QLabel()
        logo.setPixmap(QApplication.windowIcon().pixmap(48, 48))
        title = label("You decide where it stops", "title", wrap=True)
        detail = label(
            "Add a stop keyword, and every reply ends there.",
            "muted",
            True,
        )
        for line in (logo, title, detail):
            line.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        return frame(column(STRETCH, logo, title, detail, STRETCH, margins=(24, 8, 24, 8)))

    def _refresh(self) -> None:
        has_messages = self._state.chats.current.current_id is not None
        self._transcript.setVisible(has_messages)
        self._welcome.setVisible(not has_messages)
