"""The open chat's stop keywords."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from backend import CaesuraError, StopKeyword
from backend.stops.keyword import MAX_KEYWORD_LENGTH, check_count, distinct_keywords
from gui.state.app import AppState
from gui.theme import theme
from gui.views.controls.keywords.end_tokens import EndTokens
from gui.views.controls.keywords.field import KeywordField, keywords_listed_in
from gui.views.controls.keywords.keyword_row import KeywordRow, option_button
from gui.views.controls.keywords.lists_menu import ListsMenu
from gui.views.controls.keywords.previews import ChatPreview, TryBox
from gui.views.widgets import (
    STRETCH,
    Button,
    Fold,
    IconButton,
    MenuButton,
    column,
    discard,
    frame,
    label,
    row,
    show_text,
    styled,
)

_PAGE = 8
_ADVICE_SECONDS = 0.05  # at a time; the other rows get theirs after the window has had its turn


class StopEditor(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._stops = stops = state.stop_list
        self._rows: list[KeywordRow] = []
        self._most_rows = _PAGE
        self._places: list[int] = []
        self._has_pasted_lines = False
        self._is_kept_whole = False
        self._offered: list[str] = []  # the keywords of a list that was typed or pasted
        self._advise_later = QTimer(self, singleShot=True, interval=0)
        self._advise_later.timeout.connect(self._show_rows)
        self._list = column(spacing=2)
        self._more = Button("Show more", self._show_more, "flat")
        self._new = KeywordField("Add a keyword")
        self._as_pattern = option_button("regex")
        self._new.setPlaceholderText("Add a keyword…")
        self._new.setToolTip("Shift+Enter or \\n types a line break")
        self._as_pattern.setAccessibleName("Add as a pattern")
        self._split = Button("Add keywords", self._add, "primary")
        self._decline = Button("Keep as one", self._keep_whole, "flat")
        self._offer = frame(row(self._split, self._decline, spacing=4))
        self._advice = label(wrap=True)
        self._preview = ChatPreview(state)
        self._try_box = TryBox(state)
        self._undo = IconButton("undo", "Undo keyword change", stops.undo, size=24)
        self._redo = IconButton("redo", "Redo keyword change", stops.redo, size=24)
        presets = MenuButton("Lists", ListsMenu(state, self))
        self.setLayout(
            column(
                row(label("Stop keywords", "heading"), STRETCH, self._undo, self._redo, presets, spacing=0),
                label(
                    "A reply ends just before any of these, in any letter case. \\n is a line break.",
                    "hint",
                    wrap=True,
                ),
                self._more,
                self._list,
                row(
                    self._new,
                    self._as_pattern,
                    IconButton("plus", "Add keyword", self._add, size=32),
                    spacing=4,
                ),
                self._offer,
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
        self._new.typed.connect(self._on_typed)
        self._new.overflowed.connect(self._on_long_paste)
        self._as_pattern.clicked.connect(lambda: self._on_typed(False))
        state.chats.collect_edits.connect(self._commit_rows)
        state.chats.opened.connect(self._open)
        for signal in (state.chats.settings_changed, state.replies.changed, theme().changed):
            signal.connect(self._refresh)
        self._on_typed(False)

    def _connect_undo(self, field: KeywordField) -> None:
        field.undo_asked.connect(self._stops.undo)
        field.redo_asked.connect(self._stops.redo)

    def _matching_places(self) -> list[int]:
        """In a long list, what is typed to add also finds the keywords that contain it."""
        keywords = self._stops.keywords
        if len(keywords) <= _PAGE or self._offered or not self._new.text():
            return list(range(len(keywords)))
        typed = self._new.keyword(False).casefold()
        return [place for place, keyword in enumerate(keywords) if typed in keyword.text.casefold()]

    def _open(self) -> None:
        self._most_rows = _PAGE
        self._refresh()

    def _refresh(self) -> None:
        self._show_rows()
        self._undo.setEnabled(self._stops.can_undo)
        self._redo.setEnabled(self._stops.can_redo)
        self._advise_on_new()

    def _show_rows(self) -> None:
        matching = self._matching_places()
        hits = self._stops.hits()
        places = self._places = matching[-self._most_rows :]  # the end, where new keywords go
        while len(self._rows) > len(places):
            discard(self._rows.pop())
        while len(self._rows) < len(places):
            self._add_row(len(self._rows))
        for keyword_row, place, warning in zip(self._rows, places, self._warnings(places), strict=True):
            keyword = self._stops.keywords[place]
            keyword_row.show_keyword(keyword, hits[keyword.text], warning)
        self._more.setText(f"{len(matching) - len(places):,} more: show some, or type to find")
        self._more.setVisible(len(matching) > len(places))

    def _warnings(self, places: list[int]) -> list[str]:
        """Blank for rows that there is no time for yet. Advice is remembered, so each pass gets further."""
        deadline = time.perf_counter() + _ADVICE_SECONDS
        warnings = [""] * len(places)
        for index, place in enumerate(places):
            if time.perf_counter() > deadline:
                self._advise_later.start()
                break
            warnings[index] = self._stops.warning(self._stops.keywords[place], place)
        return warnings

    def _add_row(self, index: int) -> None:
        def place() -> int:
            return self._places[index]

        keyword_row = KeywordRow(
            lambda **changes: self._attempt(partial(self._stops.edit, place(), **changes)),
            lambda: self._stops.remove(place()),
        )
        keyword_row.typed.connect(
            lambda text: self._advise(lambda: replace(self._stops.keywords[place()], text=text), place())
        )
        keyword_row.field.overflowed.connect(self._refuse_long_paste)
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

    def _on_typed(self, pasted_lines: bool) -> None:
        text = self._new.text()
        self._has_pasted_lines |= pasted_lines
        listed = keywords_listed_in(text, self._as_pattern.isChecked(), self._has_pasted_lines)
        if not listed:
            self._has_pasted_lines = False
        if pasted_lines or not text:
            self._is_kept_whole = False
        self._offer_keywords([] if self._is_kept_whole else listed, can_keep_whole=True)

    def _on_long_paste(self, text: str) -> None:
        listed = keywords_listed_in(text, self._as_pattern.isChecked(), by_lines=True)
        self._offer_keywords(listed, can_keep_whole=False)
        if not listed:
            self._refuse_long_paste()

    def _refuse_long_paste(self) -> None:
        self._say(f"A stop keyword can have at most {MAX_KEYWORD_LENGTH:,} characters; paste less.", "error")

    def _offer_keywords(self, listed: list[str], can_keep_whole: bool) -> None:
        self._offered = listed
        self._split.setText("Add 1 keyword" if len(listed) == 1 else f"Add {len(listed):,} keywords")
        self._decline.setText("Keep as one" if can_keep_whole else "Cancel")
        self._offer.setVisible(bool(listed))
        self._refresh()

    def _keep_whole(self) -> None:
        self._is_kept_whole = True
        self._on_typed(False)

    def _advise_on_new(self) -> None:
        self._advise(lambda: self._typed_keyword() if self._new.text() and not self._offered else None)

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
        def add_offered() -> None:
            check_count(len(self._offered))
            is_pattern = self._as_pattern.isChecked()
            keywords = (StopKeyword(text, regex=is_pattern) for text in self._offered)
            self._stops.add_all(distinct_keywords(keywords))

        self._commit_rows()
        if self._attempt(add_offered if self._offered else lambda: self._stops.add(self._typed_keyword())):
            self._new.setText("")
            self._as_pattern.setChecked(False)  # or a plain "[INST]" would follow as a pattern
            self._on_typed(False)

    def _attempt(self, change: Callable[[], None]) -> bool:
        try:
            change()
        except CaesuraError as error:
            self._refresh()
            self._say(str(error), "error")
            return False
        return True
