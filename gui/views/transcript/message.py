"""What every message in the transcript has: its text, its versions and its buttons."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QMoveEvent
from PySide6.QtWidgets import QMenu, QWidget

from backend import Message
from backend.storage.search import spans_of
from gui.state.app import AppState
from gui.views.composer.attachments import AttachmentChip
from gui.views.transcript.editor import MessageEditor
from gui.views.transcript.plain_text_view import PlainTextView
from gui.views.widgets import (
    STRETCH,
    Button,
    CopyButton,
    IconButton,
    add_action,
    column,
    discard,
    frame,
    label,
    row,
    rule,
    show_menu,
)
from gui.views.widgets.marks import Positions, Span, mark_spans, marked
from gui.views.widgets.text_views import TextView

_LONGEST_SHOWN = 4000
_MOST_MARKS = 100  # in one message, around the match in sight; each slows every repaint
Spot = tuple[int | None, int]  # a character, or else the top of the view, and the pixels below that


class MessageView(QWidget):
    moved = Signal()
    focus_given_up = Signal()
    text: TextView

    def __init__(self, state: AppState, message: Message) -> None:
        super().__init__()
        self.message = message
        self._state = state
        self._copy = CopyButton("Copy", lambda: message.text)
        self._edit = IconButton("pencil-outline", "Edit", self.start_editing)
        self._more = IconButton("dots-horizontal", "More", self._open_menu)
        self._tools = row(self._copy, self._edit, self._more, spacing=0)
        self._body = column()
        self._content = frame(self._body)
        self._column = column(self._content, spacing=16)
        self.setLayout(self._column)
        self._stepper: QWidget | None = None
        self._divider: QWidget | None = None
        self._editor: MessageEditor | None = None
        self._versions = [message]
        self._match_position: int | None = None

    def refresh(self) -> None:
        """Shows what may have changed since the view was made."""
        self._edit.setEnabled(self._state.edits.are_possible)
        is_editing = self.message.id in self._state.edits.in_progress
        if is_editing and not self._editor:
            self._editor = MessageEditor(self._state, self.message, self.refresh)
            self._column.addWidget(self._editor)
        elif self._editor and not is_editing:
            self.focus_given_up.emit()
            discard(self._editor)
            self._editor = None
        elif self._editor:
            self._editor.refresh()
        self._content.setHidden(is_editing)
        self.show_marks()

    def start_editing(self) -> None:
        self._state.edits.in_progress.setdefault(self.message.id, self.message.text)
        self.refresh()
        if self._editor:
            self._editor.setFocus()

    def show_versions(self, versions: list[Message]) -> None:
        if [version.id for version in versions] == [version.id for version in self._versions]:
            return
        discard(self._stepper)
        self._versions = versions
        self._stepper = None
        if len(versions) > 1:
            place = versions.index(self.message)
            select = self._state.chats.select_branch
            previous = IconButton("chevron-left", "Previous version", lambda: select(versions[place - 1]), 24)
            following = IconButton("chevron-right", "Next version", lambda: select(versions[place + 1]), 24)
            previous.setEnabled(place > 0)
            following.setEnabled(place < len(versions) - 1)
            self._stepper = frame(
                row(previous, label(f"{place + 1}/{len(versions)}", "hint"), following, spacing=0)
            )
            self._tools.insertWidget(0, self._stepper)

    def mark_context_start(self, is_start: bool) -> None:
        if is_start and not self._divider:
            left = rule()
            right = rule()
            line = row(left, label("The model no longer sees what is above", "hint"), right)
            for side in (left, right):
                line.setStretchFactor(side, 1)
            self._divider = frame(line)
            self._column.insertWidget(0, self._divider)
        elif not is_start:
            discard(self._divider)
            self._divider = None

    def show_marks(self) -> None:
        if not self.text.is_drawn:
            return  # this is called again once it is
        search = self._state.search
        self._match_position = None
        spans = self._own_marks()
        if not (spans or search.wanted or self.text.extraSelections()):
            return
        text = self.text.toPlainText()
        found = spans_of(search.wanted, text.replace("\u00a0", " ")) if search.wanted else []
        is_in_sight = search.match is not None and search.match[0] is self.message
        current = min(search.match[1], len(found) - 1) if search.match and is_in_sight else -1
        first = max(0, current - _MOST_MARKS // 2)
        for index, (start, end) in enumerate(found[first : first + _MOST_MARKS], first):
            spans.append((start, end, marked("accent", "on_accent") if index == current else marked()))
        if current >= 0:
            self._match_position = Positions(self.text.document(), text).of(found[current][0])
        mark_spans(self.text, text, spans)

    def match_top(self) -> int:
        """How far down this view the match in sight is."""
        return 0 if self._match_position is None else self.top_of((self._match_position, 0))

    def spot_at(self, top: int) -> Spot:
        """A place that stays with its words when they wrap differently."""
        inside = self.text.mapFrom(self, QPoint(0, top))
        if inside.y() <= 0 or not self.text.isVisible() or not self.text.is_drawn:
            return None, top
        position = self.text.cursorForPosition(inside).position()
        return position, top - self.top_of((position, 0))

    def top_of(self, spot: Spot) -> int:
        position, below = spot
        if position is None:
            return below
        return self.text.mapTo(self, QPoint()).y() + self.text.top_of(position) + below

    def moveEvent(self, _event: QMoveEvent) -> None:
        self.moved.emit()

    def _own_marks(self) -> list[Span]:
        return []

    def _fill_menu(self, menu: QMenu) -> None:
        edits = self._state.edits
        for text, act in (("New chat from here", edits.fork), ("Delete message", edits.delete)):
            add_action(menu, text, partial(act, self.message)).setEnabled(edits.are_possible)

    def _open_menu(self) -> None:
        menu = QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._fill_menu(menu)
        show_menu(menu, self._more)


class UserMessageView(MessageView):
    text: PlainTextView

    def __init__(self, state: AppState, message: Message) -> None:
        super().__init__(state, message)
        self._is_cut = len(message.text) > _LONGEST_SHOWN
        self.text = PlainTextView("Your message", f"{message.text[:_LONGEST_SHOWN]}{'…' * self._is_cut}")
        self.text.drawn.connect(self.show_marks)
        bubble = frame(row(self.text, margins=(14, 10, 12, 10)), "bubble")
        self._answer = Button("Get a reply", state.replies.answer, "link")
        self._show_all = Button("Show all", self._uncut, "link")
        lines = [row(STRETCH, AttachmentChip(file)) for file in message.attachments]
        lines += [row(STRETCH, bubble), row(STRETCH, self._show_all, self._answer, self._tools, spacing=0)]
        self._body.addLayout(column(*lines, spacing=4, margins=(48, 0, 0, 0)))
        bubble.setHidden(not message.text)
        self._show_all.setVisible(self._is_cut)
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        self._answer.setVisible(self.message.id == self._state.chats.current.current_id)
        self._answer.setEnabled(self._state.replies.can_start)

    def show_marks(self) -> None:
        if self._is_cut and (match := self._state.search.match) and match[0] is self.message:
            self._uncut()
        super().show_marks()

    def _uncut(self) -> None:
        self._is_cut = False
        self._show_all.hide()
        self.text.show_text(self.message.text)
