"""The middle of the window: the transcript, or a welcome, above the composer."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget

from gui.state.app import AppState
from gui.views.composer.composer import Composer
from gui.views.composer.notices import NoticeList
from gui.views.menus.launchers import Launchers
from gui.views.models.card import ModelCard
from gui.views.transcript.find_bar import FindBar
from gui.views.widgets import STRETCH, Deferred, app_logo, centered, column, frame, label


class ChatPage(QWidget):
    def __init__(self, state: AppState, dialogs: Launchers) -> None:
        super().__init__()
        self._state = state
        self._transcript = Deferred(self._make_transcript)
        self._welcome = _make_welcome()
        self._model_card = ModelCard(state, open_manager=dialogs.models, ask_for_token=dialogs.hub_token)
        self.composer = Composer(state)
        self.find_bar = FindBar(state)
        self.setLayout(self._make_layout())
        self.setFocusProxy(self.composer)

        self.find_bar.closed.connect(self.setFocus)
        state.chats.opened.connect(self._refresh)
        state.chats.branch_changed.connect(self._refresh)
        self._model_card.refresh()
        self._refresh()

    def _make_layout(self) -> QLayout:
        lower_part = frame(column(self._model_card, NoticeList(self._state.notices), self.composer))
        layout = column(
            self.find_bar,
            self._transcript,
            self._welcome,
            centered(lower_part, margins=(24, 8, 24, 16)),
            spacing=0,
        )
        layout.setStretchFactor(self._transcript, 1)
        layout.setStretchFactor(self._welcome, 1)
        return layout

    def _make_transcript(self) -> QWidget:
        from gui.views.transcript.transcript import Transcript

        transcript = Transcript(self._state)
        self.composer.box.up_from_empty.connect(transcript.edit_last_question)
        self.composer.box.paged.connect(transcript.turn_page)
        transcript.focus_given_up.connect(self.setFocus)
        return transcript

    def _refresh(self) -> None:
        has_messages = self._state.chats.current.current_id is not None
        self._transcript.setVisible(has_messages)
        self._welcome.setVisible(not has_messages)


def _make_welcome() -> QWidget:
    lines = (
        app_logo(),
        label("You decide where it stops", "title", wrap=True),
        label("Add a stop keyword, and every reply ends there.", "muted", wrap=True),
    )
    for line in lines:
        line.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    return frame(column(STRETCH, *lines, STRETCH, margins=(24, 8, 24, 8)))
