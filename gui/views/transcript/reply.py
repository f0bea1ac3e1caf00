"""One of the model's messages."""

from functools import lru_cache, partial
from itertools import takewhile

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from backend import FinishReason, Message
from backend.chat.endings import describe_dropped, describe_ending
from backend.generation.repetition.marks import repeated_spans
from gui.state.app import AppState
from gui.state.models.labels import short_name
from gui.state.preferences.flags import HIGHLIGHT_REPEATS
from gui.views.dialogs.common import show_text_dialog
from gui.views.transcript.markdown_view import MarkdownView
from gui.views.transcript.message import MessageView
from gui.views.transcript.token_view import LEGEND, TokenView
from gui.views.widgets import (
    STRETCH,
    Button,
    ElidedLabel,
    Fold,
    IconButton,
    add_action,
    discard,
    frame,
    label,
    progress_bar,
    row,
    show_progress,
    show_text,
    styled,
)
from gui.views.widgets.marks import Span, marked

_COMPARED_REPLIES = 50
_COMPARED_CHARACTERS = 50_000  # of the reply, and of the earlier ones together


@lru_cache(maxsize=32)
def _repeated_spans(text: str, earlier: tuple[str, ...]) -> list[tuple[int, int]]:
    """Every view is asked for its marks whenever anything changes."""
    return repeated_spans(text, list(earlier))


class ReplyView(MessageView):
    """Parts that most replies never show are made when they are first needed."""

    text: MarkdownView

    def __init__(self, state: AppState, message: Message) -> None:
        super().__init__(state, message)
        self.text = MarkdownView("Reply")
        self.text.menu_opening.connect(self._offer_stop)
        self.text.drawn.connect(self.show_marks)
        self._reasoning: tuple[Fold, MarkdownView] | None = None
        self._extras: list[QWidget] = []
        self._extras_show: object = None
        self._activity = label(kind="hint")
        self._bar = progress_bar("Reading the prompt")
        self._bar.setFixedWidth(120)
        self._working = frame(row(self._activity, self._bar, STRETCH))
        self._working.setFixedHeight(28)
        self._ending = ElidedLabel()
        self._speed = ElidedLabel("hint")
        self._retry = IconButton("refresh", "Retry", partial(state.replies.retry, message))
        self._continue = Button("Continue", state.replies.resume, "link")
        self._tools.insertWidget(2, self._retry)
        footer = row(self._ending, self._continue, self._tools, self._speed, spacing=4)
        footer.setStretchFactor(self._speed, 1)  # it gets only what the others leave
        self._speed.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._speed.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        footer.setAlignment(self._ending, Qt.AlignmentFlag.AlignVCenter)
        self._footer = frame(footer)
        for part in (self.text, self._working, self._footer):
            self._body.addWidget(part)
        self.refresh()

    @property
    def _is_streaming(self) -> bool:
        return (active := self._state.replies.active) is not None and active.message is self.message

    def refresh(self) -> None:
        message = self.message
        streaming = self._is_streaming
        self._show_reasoning()
        self.text.show_markdown(message.text, streaming)
        self._show_extras()
        self._working.setVisible(streaming)
        self._footer.setVisible(not streaming)
        self._show_activity() if streaming else self._show_ending()
        super().refresh()

    def show_more(self) -> None:
        """Most tokens only lengthen the answer, which needs nothing else looked at."""
        if self.message.ending is None and not self.text.isHidden() and self._bar.isHidden():
            self.text.show_markdown(self.message.text, streaming=True)
            self._show_activity()
        else:
            self.refresh()

    def show_marks(self) -> None:
        if not self._is_streaming or self.text.extraSelections():
            super().show_marks()

    def _show_reasoning(self) -> None:
        if self.message.reasoning and not self._reasoning:
            thoughts = MarkdownView("Reasoning")
            fold = Fold("Reasoning", frame(row(thoughts, margins=(12, 12, 12, 12)), "card"))
            fold.opened.connect(self._show_reasoning)
            self._reasoning = fold, thoughts
            self._body.insertWidget(0, fold)
        if self._reasoning and self._reasoning[0].is_open:
            self._reasoning[1].show_markdown(self.message.reasoning, self._is_streaming)

    def _show_extras(self) -> None:
        """The inspector's tokens, an error, and a word on what no longer fits."""
        state = self._state
        message = self.message
        active = self._state.replies.active
        is_inspected = state.inspector.message is message
        inspection = state.inspector.result if is_inspected else None
        source = (active.progress if active and self._is_streaming else None) or message.ending
        dropped = source.dropped_messages if source and message.id == state.chats.current.current_id else 0
        error = message.ending.error if message.ending else None
        self.text.setVisible(bool(message.text) and not inspection)
        wanted = is_inspected, id(inspection), dropped, error, bool(error) and state.replies.can_start
        if wanted == self._extras_show:
            return
        for old in self._extras:
            if old.isAncestorOf(self.window().focusWidget()):
                self.focus_given_up.emit()
            discard(old)
        self._extras_show = wanted
        self._extras = []
        if inspection:
            self._extras.append(TokenView(inspection, state.inspector.branch))
        if is_inspected:
            hint = label(LEGEND if inspection else "Scoring the tokens…", "hint", wrap=True)
            self._extras.append(frame(row(hint, Button("Show the prompt", self._show_prompt, "link"))))
        if error:
            again = Button("Try again", partial(state.replies.retry, message))
            again.setEnabled(state.replies.can_start)
            self._extras.append(
                frame(row(label(error, wrap=True), again, margins=(12, 8, 8, 8)), "error-card")
            )
        if dropped:
            self._extras.append(label(describe_dropped(dropped), "hint", wrap=True))
        for extra in self._extras:
            self._body.insertWidget(self._body.indexOf(self._working), extra)

    def _show_activity(self) -> None:
        active = self._state.replies.active
        message = self.message
        progress = active.progress if active else None
        if progress and progress.done < progress.total:
            self._activity.setText(f"Reading {progress.done:,} of {progress.total:,} tokens")
            show_progress(self._bar, progress.done, progress.total)
        else:
            self._activity.setText("Thinking…" if message.reasoning and not message.text else "Writing…")
        self._bar.setVisible(bool(progress and 0 < progress.done < progress.total))

    def _show_ending(self) -> None:
        message = self.message
        ending = self.message.ending
        self._continue.setVisible(message.can_continue and message.id == self._state.chats.current.current_id)
        for button in (self._retry, self._continue):
            button.setEnabled(self._state.replies.can_start)
        is_imported = ending and not ending.engine and ending.reason is FinishReason.END_OF_TURN
        has_story = message.is_unfinished or (ending and not ending.error and not is_imported)
        show_text(
            styled(self._ending, "stop-chip" if ending and ending.hit else "hint"),
            describe_ending(ending) if has_story else "",
        )
        if ending and ending.first_token_seconds is not None:
            speed = ending.tokens_per_second
            loaded = self._state.model.info
            name = message.model or ""
            writer = "" if loaded and loaded.name == name else short_name(name)
            rate = f"{speed:.{0 if speed >= 10 else 1}f} tok/s" if speed else ""
            self._speed.setText(" · ".join(filter(None, (rate, writer))))
            details = (
                f"{message.model}\n"
                f"{ending.reply_tokens:,} tokens after a prompt of {ending.prompt_tokens:,}\n"
                f"First token in {ending.first_token_seconds:.2f} s"
            )
            self._speed.set_details(details)

    def _own_marks(self) -> list[Span]:
        if self._is_streaming or not self._state.preferences.flag(HIGHLIGHT_REPEATS):
            return []
        before = takewhile(lambda other: other is not self.message, self._state.chats.current.messages)
        earlier: list[str] = []
        room = _COMPARED_CHARACTERS
        for other in reversed([other for other in before if other.role == "assistant"][-_COMPARED_REPLIES:]):
            earlier.append(other.text[:room])
            room -= len(earlier[-1])
        spans = _repeated_spans(self.text.toPlainText()[:_COMPARED_CHARACTERS], tuple(earlier))
        return [(*span, marked("warning_soft", "text")) for span in spans]

    def _offer_stop(self, menu: QMenu) -> None:
        selected = self.text.selected_text()
        menu.addSeparator()
        add = partial(self._state.stop_list.add_selection, selected, self.message)
        add_action(menu, "Stop here from now on", add).setEnabled(bool(selected.strip(" ")))

    def _fill_menu(self, menu: QMenu) -> None:
        inspect = add_action(
            menu, "Inspect tokens", partial(self._state.inspector.switch_on_for, self.message)
        )
        inspect.setEnabled(self._state.replies.can_start)
        add_action(menu, "Show the prompt", self._show_prompt).setEnabled(self._state.model.info is not None)
        menu.addSeparator()
        super()._fill_menu(menu)

    def _show_prompt(self) -> None:
        window = self.window()

        def show(prompt: str, is_certain: bool) -> None:
            caveat = "The model or the chat has changed since, so this is what the model would get now."
            show_text_dialog(
                window,
                "The prompt",
                "What the model got, with its special tokens." if is_certain else caveat,
                prompt,
            )

        self._state.inspector.fetch_prompt(self.message, show)
