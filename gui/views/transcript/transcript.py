"""Scrolls through a branch of any length, with views only for the messages near the reader."""

from collections import defaultdict
from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QScrollArea, QScrollBar

from backend import Message
from gui.state.app import AppState
from gui.state.preferences.flags import HIGHLIGHT_REPEATS
from gui.theme import theme
from gui.views.transcript.message import MessageView, UserMessageView
from gui.views.transcript.reply import ReplyView
from gui.views.transcript.scroll_bar import BranchScrollBar, Extent
from gui.views.widgets import STRETCH, IconButton, centered, column, discard, frame, styled

_FIRST_VIEWS = 4
_NEAR_END = 8
_NESTED_LAYOUTS = 5
# In screens: views are made up to this far beyond what is in sight, and dropped from that far on.
_MADE_AHEAD = 1
_DROPPED_BEYOND = 3

Offset = Callable[[MessageView], int]  # how far below the top of a view the screen starts


class Transcript(QScrollArea):
    focus_given_up = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__(widgetResizable=True)
        self._state = state
        self._branch: list[Message] = []
        self._versions: dict[str | None, list[Message]] = {}
        self._first = 0
        self._views: list[MessageView] = []
        self._anchor: tuple[MessageView, Offset] | None = None  # without one, the screen follows the end
        self._chat_id = ""
        self._guessed_height = 0
        self._places_left: dict[str, tuple[str, Offset]] = {}  # by chat, with the message's id
        self._column = column(STRETCH, spacing=8)
        self.setAccessibleName("Transcript")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(frame(centered(frame(self._column), (24, 24, 24, 8))))
        self._to_end = styled(IconButton("arrow-down", "Go to the end", self.go_to_end, size=32), "floating")
        self._to_end.setParent(self)
        self._to_end.hide()
        self._filler = QTimer(self, singleShot=True)
        self._filler.timeout.connect(self._fill)
        bar = self.verticalScrollBar()
        bar.rangeChanged.connect(self._keep_place)
        bar.actionTriggered.connect(self._on_scrolled)
        self._branch_bar = BranchScrollBar(self, bar, self._extent)
        self._branch_bar.moved_to.connect(self._move_to)
        self._branch_bar.moved_to_start.connect(self.go_to_start)
        self._branch_bar.moved_to_end.connect(self._follow_end)
        self._branch_bar.sliderReleased.connect(self._on_scrolled)
        bar.valueChanged.connect(self._keep_buttons_in_sight)
        state.chats.opened.connect(self._show_chat)
        state.chats.branch_changed.connect(self._show_branch)
        state.replies.streamed.connect(self._refresh_message)
        for signal in (
            state.replies.changed,
            state.model.changed,
            state.inspector.changed,
            state.search.marks_changed,
        ):
            signal.connect(self._refresh_all)
        state.preferences.watch(HIGHLIGHT_REPEATS, self._refresh_all)
        state.search.jumped.connect(self._show_match)
        theme().changed.connect(self._show_chat)
        self._show_chat()
        self._show_match()

    def go_to_end(self) -> None:
        self._read_branch()
        self._start_at(len(self._branch) - _FIRST_VIEWS)

    def edit_last_question(self) -> None:
        if not (index := [n for n, message in enumerate(self._branch) if message.role == "user"][-1:]):
            return
        view = self._view_of(index[0])
        view.start_editing()
        self._hold(view, lambda _: -self.height() // 3)

    def turn_page(self, direction: int) -> None:
        actions = QScrollBar.SliderAction
        self.verticalScrollBar().triggerAction(
            actions.SliderPageStepAdd if direction > 0 else actions.SliderPageStepSub
        )

    def go_to_start(self) -> None:
        if self._branch:
            self._hold(self._view_of(0), lambda _: -self.height())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_End:
            self.go_to_end()
        elif event.key() == Qt.Key.Key_Home:
            self.go_to_start()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._to_end.move((self.viewport().width() - 32) // 2, self.height() - 40)
        width = self._branch_bar.sizeHint().width()
        self._branch_bar.setGeometry(self.width() - width, 0, width, self.height())
        self._filler.start()

    def _show_chat(self) -> None:
        """With new views, where the reader left it."""
        if self._anchor:
            self._places_left[self._chat_id] = self._anchor[0].message.id, self._anchor[1]
        self._chat_id = self._state.chats.current.id
        self._read_branch()
        place = self._places_left.pop(self._chat_id, None)
        if place and (found := [n for n, message in enumerate(self._branch) if message.id == place[0]]):
            self._start_at(found[0])
            self._hold(self._views[0], place[1])
        else:
            self._start_at(len(self._branch) - _FIRST_VIEWS)

    def _read_branch(self) -> None:
        chat = self._state.chats.current
        self._branch = chat.messages
        self._versions = defaultdict(list)
        for message in chat.tree if len(chat.tree) > len(self._branch) else ():
            self._versions[message.parent_id].append(message)
        lengths = [len(message.text) for message in self._branch[-100:]]
        self._guessed_height = 80 + sum(lengths) // max(1, len(lengths)) // 3  # three characters a pixel

    def _start_at(self, first: int) -> None:
        self._anchor = None
        self._keep_views(0)
        self._first = max(0, first)
        for _ in self._branch[self._first : self._first + _FIRST_VIEWS]:
            self._add_view(at_top=False)
        self._keep_place()

    def _show_branch(self) -> None:
        self._read_branch()
        wanted = self._branch[self._first :]
        active = self._state.replies.active
        same = [view.message is message for view, message in zip(self._views, wanted, strict=False)]
        kept = [*same, False].index(False)
        is_answering = bool(active and wanted and active.message is wanted[-1])
        if not wanted or not self._views or (is_answering and len(wanted) > kept + _FIRST_VIEWS):
            self.go_to_end()
            return
        held = self._anchor and (self._views.index(self._anchor[0]), self._anchor[1])
        focused = self.window().focusWidget()
        self._keep_views(kept)
        for _ in wanted[kept : kept + _FIRST_VIEWS]:
            self._add_view(at_top=False)
        self._anchor = (
            (self._views[min(held[0], len(self._views) - 1)], held[1]) if held and not is_answering else None
        )
        self._refresh_all()
        self._keep_place()
        if focused and focused.accessibleName().endswith(" version") and kept < len(self._views):
            self._focus_arrow(self._views[kept], focused.accessibleName())

    @staticmethod
    def _focus_arrow(view: MessageView, name: str) -> None:
        """So that a key can step through the versions, though each has a view of its own."""
        for button in view.findChildren(QAbstractButton):
            if button.accessibleName() == name and button.isEnabled():
                button.setFocus()

    def _view_of(self, index: int) -> MessageView:
        if not self._first <= index < self._first + len(self._views):
            self._start_at(index)
        return self._views[index - self._first]

    def _add_view(self, at_top: bool) -> None:
        self._first -= at_top
        place = 0 if at_top else len(self._views)
        message = self._branch[self._first + place]
        view = (UserMessageView if message.role == "user" else ReplyView)(self._state, message)
        view.moved.connect(self._keep_place)
        view.text.dragged_in.connect(self._stop_following)
        view.focus_given_up.connect(self.focus_given_up)
        self._show_context(view, self._first + place)
        self._views.insert(place, view)
        self._column.insertWidget(place, view)

    def _keep_views(self, count: int) -> None:
        while len(self._views) > count:
            if self._anchor and self._anchor[0] is self._views[-1]:
                self._anchor = None
            self._drop(-1)

    def _drop(self, place: int) -> None:
        view = self._views.pop(place)
        if (focused := self.window().focusWidget()) and view.isAncestorOf(focused):
            self.focus_given_up.emit()
        discard(view)

    def _show_context(self, view: MessageView, index: int) -> None:
        ending = next((message.ending for message in reversed(self._branch) if message.ending), None)
        view.mark_context_start(bool(ending and 0 < ending.dropped_messages == index))
        versions = self._versions.get(view.message.parent_id) or [view.message]
        view.show_versions(sorted(versions, key=lambda version: version.created))

    def _refresh_message(self, message: Message) -> None:
        if self._views and isinstance(view := self._views[-1], ReplyView) and view.message is message:
            view.show_more()
            for _ in range(_NESTED_LAYOUTS):  # now, or the old place would be painted before the new one
                QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    def _refresh_all(self) -> None:
        for index, view in enumerate(self._views, self._first):
            self._show_context(view, index)
            view.refresh()

    def _show_match(self) -> None:
        match = self._state.search.match
        if index := [n for n, message in enumerate(self._branch) if match and message is match[0]]:
            view = self._view_of(index[0])
            self._hold(view, lambda shown: shown.match_top() - self.viewport().height() // 3)

    def _hold(self, view: MessageView, offset: Offset) -> None:
        self._anchor = view, offset
        self._keep_place()

    def _top_of(self, view: MessageView) -> int:
        return view.mapTo(self.widget() or self, QPoint()).y()

    def _keep_place(self) -> None:
        bar = self.verticalScrollBar()
        view, offset = self._anchor or (None, None)
        bar.setValue(self._top_of(view) + offset(view) if view and offset else bar.maximum())
        self._to_end.setVisible(bar.value() < bar.maximum() - _NEAR_END)
        self._filler.start()

    def _extent(self) -> Extent:
        edges = [*map(self._top_of, self._views), (self.widget() or self).height()]
        after = max(0, len(self._branch) - self._first - len(self._views))
        return Extent(self._first, edges, after, self._guessed_height)

    def _move_to(self, index: int, share: float) -> None:
        view = self._view_of(min(index, len(self._branch) - 1))
        self._hold(view, lambda shown: int(share * shown.height()))
        if not self._branch_bar.isSliderDown() and self._state.replies.active:
            self._on_scrolled()  # a share of a growing reply would creep

    def _follow_end(self) -> None:
        if self._first + len(self._views) < len(self._branch):
            self.go_to_end()
        self._anchor = None
        self._keep_place()

    def _on_scrolled(self) -> None:
        bar = self.verticalScrollBar()
        self._anchor = None
        top = bar.sliderPosition()
        has_end = self._first + len(self._views) == len(self._branch)
        if self._views and not (has_end and top >= bar.maximum() - _NEAR_END):
            self._anchor_at(top)
        self._to_end.setVisible(self._anchor is not None)
        self._filler.start()

    def _stop_following(self) -> None:
        """Or the text would slide away under a selection that is being made."""
        if self._state.replies.active and not self._anchor:
            self._anchor_at(self.verticalScrollBar().value())

    def _anchor_at(self, top: int) -> None:
        view = next((v for v in self._views if self._top_of(v) + v.height() > top), self._views[-1])
        spot = view.spot_at(top - self._top_of(view))
        self._anchor = view, lambda shown: shown.top_of(spot)

    def _keep_buttons_in_sight(self) -> None:
        for view in self._views:
            if isinstance(view, ReplyView):
                view.text.copy_buttons.keep_in_sight()

    def _fill(self) -> None:
        """One view a turn of the loop, so that no frame waits for many."""
        bar = self.verticalScrollBar()
        screen = self.viewport().height()
        if not self._views or not self.isVisible():
            return
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self._branch_bar.follow()
        above = bar.value()
        below = bar.maximum() - bar.value()
        anchored = self._anchor and self._anchor[0]
        if self._first + len(self._views) < len(self._branch) and below < _MADE_AHEAD * screen:
            self._add_view(at_top=False)
        elif self._first and above < _MADE_AHEAD * screen:
            self._add_view(at_top=True)
        elif above - self._views[0].height() > _DROPPED_BEYOND * screen and self._views[0] is not anchored:
            self._first += 1
            self._drop(0)
        elif (
            anchored
            and below - self._views[-1].height() > _DROPPED_BEYOND * screen
            and self._views[-1] is not anchored
        ):
            self._drop(-1)
        else:
            return
        self._filler.start()
