"""The open chat's stop keywords."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from backend import CaesuraError, StopKeyword
from backend.stops.keyword import check_count
from backend.stops.lists.reading import keyword_lines
from gui.state.app import AppState
from gui.views.stops.end_tokens import EndTokens
from gui.views.stops.field import KeywordField
from gui.views.stops.keyword_row import KeywordRow, option_button
from gui.views.stops.lists_menu import ListsMenu
from gui.views.stops.previews import ChatPreview, TryBox
from gui.views.widgets import (
    STRETCH,
    Button,
    Fold,
    IconButton,
    MenuButton,
    column,
    discard,
    label,
    row,
    show_text,
    styled,
)

_PAGE = 12


class StopEditor(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._stops = stops = state.stop_list
        self._rows: list[KeywordRow] = []
        self._most_rows = _PAGE
        self._pasted: list[str] = []
        self._list = column(spacing=2)
        self._more = Button("", self._show_more, "flat")
        self._new, self._as_pattern = KeywordField("Add a keyword"), option_button("regex")
        self._new.setPlaceholderText("Add a keyword…")
        self._new.setToolTip("Shift+Enter or \\n types a line break")
        self._as_pattern.setAccessibleName("Add as a pattern")
        self._split = Button("", self._add_lines)
        self._advice, self._preview, self._try_box = label(wrap=True), ChatPreview(state), TryBox(state)
        self._undo = IconButton("undo", "Undo keyword change", stops.undo, size=24)
        self._redo = IconButton("redo", "Redo keyword change", stops.redo, size=24)
        presets = MenuButton("Presets", ListsMenu(state, self))
        self.setLayout(
            column(
                row(label("Stop keywords", "heading"), STRETCH, self._undo, self._redo, presets, spacing=0),
                label(
                    "A reply ends just before any of these, in any letter case. \\n is a line break.",
                    "hint",
                    True,
                ),
                self._more,
                self._list,
                row(
                    self._new,
                    self._as_pattern,
                    IconButton("plus", "Add keyword", self._add, size=32),
                    spacing=4,
                ),
                self._split,
                self._advice,
                self._preview,
                column(
                    Fold("Try it on any text", self._try_box), Fold("End tokens", EndTokens(state)), spacing=0
                ),
            )
        )
        self.setFocusProxy(self._new)
        self._connect_undo(self._new)
        self._new.returnPressed.connect(self._add)
        self._new.lines_pasted.connect(self._on_typed)
        self._as_pattern.clicked.connect(self._advise_on_new)
        state.chats.collect_edits.connect(self._commit_rows)
        state.chats.opened.connect(self._open)
        for signal in (state.chats.settings_changed, state.replies.changed):
            signal.connect(self._refresh)
        self._on_typed("")
        self._refresh()

    def _connect_undo(self, field: KeywordField) -> None:
        field.undo_asked.connect(self._stops.undo)
        field.redo_asked.connect(self._stops.redo)

    def _first_shown(self) -> int:
        """A long list shows its end, where new keywords go."""
        return max(0, len(self._stops.keywords) - self._most_rows)

    def _open(self) -> None:
        self._most_rows = _PAGE
        self._refresh()

    def _refresh(self) -> None:
        first, hits = self._first_shown(), self._stops.hits()
        keywords = self._stops.keywords[first:]
        while len(self._rows) > len(keywords):
            discard(self._rows.pop())
        while len(self._rows) < len(keywords):
            self._add_row(len(self._rows))
        for place, (keyword_row, keyword) in enumerate(zip(self._rows, keywords, strict=True), first):
            keyword_row.show_keyword(keyword, hits[keyword.text], self._stops.warning(keyword, place))
        self._more.setText(f"Show more ({first:,} hidden)")
        self._more.setVisible(first > 0)
        self._undo.setEnabled(self._stops.can_undo)
        self._redo.setEnabled(self._stops.can_redo)
        self._advise_on_new()

    def _add_row(self, index: int) -> None:
        def place() -> int:
            return self._first_shown() + index

        keyword_row = KeywordRow(
            lambda **changes: self._attempt(partial(self._stops.edit, place(), **changes)),
            lambda: self._stops.remove(place()),
        )
        keyword_row.typed.connect(
            lambda text: self._advise(lambda: replace(self._stops.keywords[place()], text=text), place())
        )
        self._connect_undo(keyword_row.field)
        self._rows.append(keyword_row)
        self._list.addWidget(keyword_row)

    def _commit_rows(self) -> None:
        for keyword_row in list(self._rows):
            keyword_row.commit_text()

    def _show_more(self) -> None:
        self._commit_rows()
        self._most_rows += 4 * _PAGE
        self._refresh()

    def _typed_keyword(self) -> StopKeyword:
        is_pattern = self._as_pattern.isChecked()
        return StopKeyword(self._new.keyword(is_pattern), regex=is_pattern)

    def _on_typed(self, pasted: str) -> None:
        lines = keyword_lines(pasted)
        self._pasted = lines if len(lines) > 1 else []
        self._split.setText(f"Add as {len(lines):,} keywords, one a line")
        self._split.setVisible(bool(self._pasted))
        self._advise_on_new()

    def _advise_on_new(self) -> None:
        self._advise(lambda: self._typed_keyword() if self._new.text() and not self._pasted else None)

    def _advise(self, typed: Callable[[], StopKeyword | None], place: int | None = None) -> None:
        try:
            keyword = typed()
            self._say(self._stops.warning(keyword, place) if keyword else "", "warning")
        except CaesuraError as error:
            keyword = None
            self._say(str(error), "error")
        self._preview.try_keyword(keyword)
        self._try_box.include(keyword)

    def _say(self, text: str, kind: str) -> None:
        show_text(styled(self._advice, kind), text)

    def _add(self) -> None:
        self._add_and_clear(lambda: self._stops.add(self._typed_keyword()))

    def _add_lines(self) -> None:
        def add_all() -> None:
            check_count(len(self._pasted))
            self._stops.add_all(map(StopKeyword, self._pasted))

        self._add_and_clear(add_all)

    def _add_and_clear(self, add: Callable[[], None]) -> None:
        self._commit_rows()
        if self._attempt(add):
            self._new.setText("")
            self._on_typed("")

    def _attempt(self, change: Callable[[], None]) -> bool:
        try:
            change()
        except CaesuraError as error:
            self._refresh()
            self._say(str(error), "error")
            return False
        return True
