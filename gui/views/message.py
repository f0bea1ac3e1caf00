"""One message in the transcript, with its buttons."""

from functools import partial
from itertools import takewhile

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from backend import Message
from backend.chat.endings import describe_dropped, describe_ending
from backend.generation.repetition.marks import repeated_spans
from backend.stops.notation import visible
from gui.state.app import AppState
from gui.state.preferences import HIGHLIGHT_REPEATS
from gui.views.marks import mark_spans, marked
from gui.views.rich_text import MarkdownView, PlainTextView
from gui.views.widgets import (
    STRETCH,
    Button,
    Fold,
    IconButton,
    add_action,
    column,
    elided,
    frame,
    label,
    plain_tooltip,
    progress_bar,
    row,
    show_progress,
    show_text,
    styled,
)


def copy_message(message: Message) -> None:
    QApplication.clipboard().setText(message.text)


class MessageView(QWidget):
    def __init__(self, state: AppState, message: Message) -> None:
        super().__init__()
        self.message = message
        self._state = state
        self._copy = IconButton("content-copy", "Copy", self._copy_text)
        self._branches = self._branch_stepper()

    def refresh(self) -> None:
        """Shows what may have changed since the view was made."""

    def _branch_stepper(self) -> QWidget:
        options = self._state.chats.current.alternatives(self.message)
        if len(options) == 1:
            return QWidget()
        place, select = options.index(self.message), self._state.chats.select_branch
        previous = IconButton("chevron-left", "Previous version", lambda: select(options[place - 1]), size=24)
        following = IconButton("chevron-right", "Next version", lambda: select(options[place + 1]), size=24)
        previous.setEnabled(place > 0)
        following.setEnabled(place < len(options) - 1)
        return frame(row(previous, label(f"{place + 1}/{len(options)}", "hint"), following, spacing=0))

    def _copy_text(self) -> None:
        copy_message(self.message)
        self._copy.set_icon("check")
        QTimer.singleShot(1500, self, lambda: self._copy.set_icon("content-copy"))


class UserMessageView(MessageView):
    def __init__(self, state: AppState, message: Message) -> None:
        super().__init__(state, message)
        bubble = frame(row(PlainTextView("Your message", message.text), margins=(14, 10, 12, 10)), "bubble")
        line = row(STRETCH, self._branches, self._copy, bubble, spacing=4, margins=(48, 0, 0, 0))
        line.setAlignment(self._copy, Qt.AlignmentFlag.AlignBottom)
        self.setLayout(line)


class ReplyView(MessageView):
    def __init__(self, state: AppState, message: Message) -> None:
        super().__init__(state, message)
        self._dropped = label(kind="hint", wrap=True)
        self._thoughts = MarkdownView("Reasoning")
        self._reasoning = Fold("Reasoning", frame(row(self._thoughts, margins=(12, 12, 12, 12)), "card"))
        self._text = MarkdownView("Reply")
        self._activity = label(kind="hint")
        self._bar = progress_bar("Reading the prompt")
        self._bar.setFixedWidth(120)
        self._working = frame(row(self._activity, self._bar, STRETCH))
        self._working.setFixedHeight(28)
        self._error = label(wrap=True)
        self._try_again = Button("Try again", lambda: state.replies.retry(message))
        self._failure = frame(row(self._error, self._try_again, margins=(12, 8, 8, 8)), "error-card")
        self._ending, self._speed = label(), label(kind="hint")
        self._retry = IconButton("refresh", "Retry", lambda: state.replies.retry(message))
        self._continue = Button("Continue", state.replies.resume, "link")
        self._text.menu_opening.connect(self._offer_stop)
        footer = row(
            self._ending,
            self._continue,
            self._branches,
            self._copy,
            self._retry,
            STRETCH,
            self._speed,
            spacing=4,
        )
        footer.setAlignment(self._ending, Qt.AlignmentFlag.AlignVCenter)
        self._footer = frame(footer)
        self.setLayout(
            column(self._dropped, self._reasoning, self._text, self._failure, self._working, self._footer)
        )
        self.refresh()

    def refresh(self) -> None:
        message, active = self.message, self._state.replies.active
        streaming = active is not None and active.message is message
        progress = active.progress if active and streaming else None
        source = progress or message.ending
        dropped = source.dropped_messages if source else 0
        show_text(self._dropped, describe_dropped(dropped) if dropped else "")
        self._reasoning.setVisible(bool(message.reasoning))
        self._thoughts.show_markdown(message.reasoning, streaming)
        self._text.setVisible(bool(message.text))
        self._text.show_markdown(message.text, streaming)
        self._working.setVisible(streaming)
        self._footer.setVisible(not streaming)
        self._failure.setVisible(bool(message.ending and message.ending.error))
        self._mark_repeats(not streaming and self._state.saver.flag(HIGHLIGHT_REPEATS))
        if not streaming:
            self._show_ending()
        elif progress and progress.done < progress.total:
            self._activity.setText(f"Reading {progress.done:,} of {progress.total:,} tokens")
            show_progress(self._bar, progress.done, progress.total)
        else:
            self._activity.setText("Thinking…" if message.reasoning and not message.text else "Writing…")
        self._bar.setVisible(bool(progress and 0 < progress.done < progress.total))

    def show_more(self) -> None:
        """Most tokens only lengthen the answer, which needs nothing else looked at."""
        if self.message.ending is None and not self._text.isHidden():
            self._text.show_markdown(self.message.text, streaming=True)
        else:
            self.refresh()

    def _offer_stop(self, menu: QMenu) -> None:
        selected = self._text.selected_text()
        menu.addSeparator()
        add = partial(self._state.stop_list.add_selection, selected, self.message)
        add_action(menu, "Stop here from now on", add).setEnabled(bool(selected.strip(" ")))

    def _mark_repeats(self, on: bool) -> None:
        text, spans = self._text.toPlainText() if on else "", []
        if on:
            before = takewhile(lambda other: other is not self.message, self._state.chats.current.messages)
            spans = repeated_spans(text, [other.text for other in before if other.role == "assistant"][-50:])
        mark_spans(self._text, text, [(*span, marked("warning_soft", "text")) for span in spans])

    def _show_ending(self) -> None:
        message, ending = self.message, self.message.ending
        self._continue.setVisible(message.can_continue and message.id == self._state.chats.current.current_id)
        for button in (self._retry, self._try_again, self._continue):
            button.setEnabled(self._state.replies.can_start)
        hit, error = (ending.hit, ending.error) if ending else (None, None)
        self._error.setText(error or "")
        why = describe_ending(ending) if message.model and not error else ""
        show_text(styled(self._ending, "stop-chip" if hit else "hint"), elided(self._ending, why, 260))
        self._ending.setToolTip(
            plain_tooltip(f"{why}\nThe model wrote “{visible(hit.matched)}”" if hit else "")
        )
        if ending and ending.first_token_seconds is not None:
            speed = ending.tokens_per_second
            self._speed.setText(f"{speed:.{0 if speed >= 10 else 1}f} tok/s" if speed else "")
            details = (
                f"{message.model}\n"
                f"{ending.reply_tokens:,} tokens after a prompt of {ending.prompt_tokens:,}\n"
                f"First token in {ending.first_token_seconds:.2f} s"
            )
            self._speed.setToolTip(plain_tooltip(details))


def message_view(state: AppState, message: Message) -> MessageView:
    return (UserMessageView if message.role == "user" else ReplyView)(state, message)
