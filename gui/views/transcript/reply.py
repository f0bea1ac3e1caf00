"""One of the model's messages."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from backend import Message
from gui.state.app import AppState
from gui.state.preferences.flags import HIGHLIGHT_REPEATS
from gui.state.replies.repeats import repeats_in
from gui.views.dialogs.common import show_text_dialog
from gui.views.transcript.markdown_view import MarkdownView
from gui.views.transcript.message import MessageView
from gui.views.transcript.reply_activity import ReplyActivity
from gui.views.transcript.reply_extras import Extras, extras_for, make_extras
from gui.views.transcript.reply_footer import ReplyFooter
from gui.views.widgets import Fold, add_action, discard, frame, has_focus_within, row
from gui.views.widgets.marks import Span, marked


class _Reasoning(Fold):
    def __init__(self) -> None:
        text = MarkdownView("Reasoning")
        super().__init__("Reasoning", frame(row(text, margins=12), "card"))
        self.text = text


class ReplyView(MessageView):
    """From top to bottom: reasoning, text, extras, and the activity or, when that is over, the footer."""

    text: MarkdownView

    def __init__(self, state: AppState, message: Message) -> None:
        super().__init__(state, message)
        # Most replies have neither reasoning nor extras, so those are made when they are needed.
        self._reasoning: _Reasoning | None = None
        self._extras = Extras()
        self._extra_widgets: list[QWidget] = []

        self.text = MarkdownView("Reply")
        self.text.menu_opening.connect(self._offer_selection_as_keyword)
        self.text.drawn.connect(self.show_marks)
        self._activity = ReplyActivity(state.replies, message)
        self._footer = ReplyFooter(state, message, self._tools)
        for part in (self.text, self._activity, self._footer):
            self._body.addWidget(part)
        self.refresh()

    @property
    def _is_streaming(self) -> bool:
        active = self._state.replies.active
        return active is not None and active.message is self.message

    def refresh(self) -> None:
        is_streaming = self._is_streaming
        self._show_reasoning()
        self.text.show_markdown(self.message.text, is_streaming)
        self._show_extras()
        self._activity.setVisible(is_streaming)
        self._footer.setVisible(not is_streaming)
        if is_streaming:
            self._activity.refresh()
        else:
            self._footer.refresh()
        super().refresh()

    def show_more(self) -> None:
        """Called for each event of a reply. Most only lengthen the answer, and need no whole `refresh`."""
        is_mid_answer = self.message.ending is None and not self.text.isHidden()
        if is_mid_answer and not self._activity.shows_progress:
            self.text.show_markdown(self.message.text, streaming=True)
            self._activity.refresh()
        else:
            self.refresh()

    def show_marks(self) -> None:
        """A growing text is not searched at each token, unless it has marks already, which must move."""
        if not self._is_streaming or self.text.extraSelections():
            super().show_marks()

    def _show_reasoning(self) -> None:
        if self.message.reasoning and not self._reasoning:
            self._reasoning = _Reasoning()
            self._reasoning.opened.connect(self._show_reasoning)
            self._body.insertWidget(0, self._reasoning)
        if self._reasoning and self._reasoning.is_open:
            self._reasoning.text.show_markdown(self.message.reasoning, self._is_streaming)

    def _show_extras(self) -> None:
        extras = extras_for(self._state, self.message)
        self.text.setVisible(bool(self.message.text) and not extras.inspection)
        if extras == self._extras:
            return

        for widget in self._extra_widgets:
            if has_focus_within(widget):
                self.focus_given_up.emit()
            discard(widget)
        self._extras = extras
        self._extra_widgets = make_extras(self._state, self.message, extras, self._show_prompt)
        for widget in self._extra_widgets:
            self._body.insertWidget(self._body.indexOf(self._activity), widget)

    def _own_marks(self) -> list[Span]:
        if self._is_streaming or not self._state.preferences.flag(HIGHLIGHT_REPEATS):
            return []
        repeats = repeats_in(self.text.toPlainText(), self.message, self._state.chats.current)
        style = marked("warning_soft", "text")
        return [(start, end, style) for start, end in repeats]

    def _offer_selection_as_keyword(self, menu: QMenu) -> None:
        selected = self.text.selected_text()
        add_keyword = partial(self._state.stop_list.add_selection, selected, self.message)
        menu.addSeparator()
        add_action(menu, "Stop here from now on", add_keyword, enabled=bool(selected.strip(" ")))

    def _fill_menu(self, menu: QMenu) -> None:
        state = self._state
        inspect = partial(state.inspector.switch_on_for, self.message)
        add_action(menu, "Inspect tokens", inspect, enabled=state.replies.can_start)
        add_action(menu, "Show the prompt", self._show_prompt, enabled=state.model.info is not None)
        menu.addSeparator()
        super()._fill_menu(menu)

    def _show_prompt(self) -> None:
        # The dialog belongs to the window, since this view may be gone by the time the prompt is ready.
        self._state.inspector.fetch_prompt(self.message, partial(_open_prompt_dialog, self.window()))


def _open_prompt_dialog(window: QWidget, prompt: str, is_certain: bool) -> None:
    if is_certain:
        hint = "What the model got, with its special tokens."
    else:
        hint = "The model or the chat has changed since, so this is what the model would get now."
    show_text_dialog(window, "The prompt", hint, prompt)
