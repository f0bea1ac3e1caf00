"""Shows where keywords would cut: in this chat's replies, and in any text."""

from itertools import islice

from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QWidget

from backend import StopKeyword
from backend.chat.chat import latest_first
from backend.stops.notation import visible
from gui.state.app import AppState
from gui.state.keywords.preview import LONGEST_TEXT, MOST_REPLIES, Trial, Trials
from gui.theme import theme
from gui.views.widgets import column, label, show_text, styled, typed_text
from gui.views.widgets.bounded_box import BoundedTextBox
from gui.views.widgets.marks import mark_spans, marked
from gui.views.widgets.text_views import TextView

_SNIPPETS = 3
_BEFORE = 22
_AFTER = 10


def _cut_off() -> QTextCharFormat:
    style = QTextCharFormat()
    style.setForeground(QColor(theme().colors.muted))
    style.setFontStrikeOut(True)
    return style


class ChatPreview(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        styled(self, "inset")
        self._chats, self._trials = state.chats, Trials(state.worker, self._show)
        self._summary = label(kind="hint", wrap=True)
        self._snippets = TextView("Where it would have cut", font_scale=0.9)
        self.setLayout(column(self._summary, self._snippets, spacing=4, margins=(8, 8, 8, 8)))

    def try_keyword(self, keyword: StopKeyword | None) -> None:
        texts = (m.full_text for m in latest_first(self._chats.current) if m.role == "assistant")
        if keyword and (replies := list(islice(filter(None, texts), MOST_REPLIES))):
            self._trials.try_on([[keyword]], replies)
        else:
            self._trials.cancel()
            self.hide()

    def _show(self, trial: Trial) -> None:
        are_all_replies = trial.is_whole and trial.tried < MOST_REPLIES
        if trial.tried == 1:
            which = "this chat's reply" if are_all_replies else "the last reply"
            summary = f"It would {'' if trial.cuts else 'not '}have cut {which}."
        else:
            which = f"this chat's {trial.tried}" if are_all_replies else f"the last {trial.tried}"
            summary = f"It would have cut {len(trial.cuts) or 'none'} of {which} replies."
        styled(self._summary, "error" if trial.error else "hint").setText(trial.error or summary)
        self._snippets.clear()
        cursor = QTextCursor(self._snippets.document())
        for index, (_, cut) in enumerate(trial.cuts[:_SNIPPETS]):
            before = "…" * (len(cut.before) > _BEFORE) + cut.before[-_BEFORE:]
            cursor.insertText("\n" * bool(index) + before.replace("\n", "↵"), QTextCharFormat())
            cursor.insertText(visible(cut.matched)[:40], marked())
            cursor.insertText(cut.after[:_AFTER].replace("\n", "↵"), _cut_off())
        self._snippets.setVisible(bool(trial.cuts))
        self.show()


class TryBox(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._stops, self._trials = state.stop_list, Trials(state.worker, self._show)
        self._typed: StopKeyword | None = None
        self._text = BoundedTextBox(placeholderText="Type or paste any text…", tabChangesFocus=True)
        self._text.setAccessibleName("Text to try")
        self._text.setFixedHeight(96)
        self._result = label(kind="hint", wrap=True)
        self.setLayout(column(self._text, self._result, spacing=4))
        self._result.hide()
        for signal in (
            self._text.textChanged,
            state.chats.settings_changed,
            state.chats.opened,
            theme().changed,
        ):
            signal.connect(self._try)

    def include(self, typed: StopKeyword | None) -> None:
        """A keyword that is still being typed counts too."""
        self._typed = typed
        self._try()

    def _try(self) -> None:
        if text := typed_text(self._text):
            self._trials.try_on([self._stops.keywords, [self._typed] if self._typed else []], [text])
        else:
            self._trials.cancel()
            self._result.hide()

    def _show(self, trial: Trial) -> None:
        text = typed_text(self._text)
        spans = []
        result = "No keyword hits" + (
            f" in the first {LONGEST_TEXT:,} characters." if len(text) > LONGEST_TEXT else "."
        )
        for keyword, cut in trial.cuts:
            start = len(cut.before)
            end = len(cut.before) + len(cut.matched)
            spans = [(start, end, marked()), (end, len(text), marked("raised", "muted"))]
            side = "after" if keyword.keep else "before"
            result = f"“{visible(keyword.text)[:60]}” stops it {side} the mark. The grey part is cut."
        mark_spans(self._text, text, spans)
        show_text(styled(self._result, "error" if trial.error else "hint"), trial.error or result)
