"""The open chat's stop keywords."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QLineEdit, QToolButton, QWidget

from backend import CaesuraError, StopKeyword
from backend.stops.notation import editable, from_editable, visible
from gui.state.app import AppState
from gui.views.widgets import (
    Button,
    IconButton,
    Switch,
    column,
    discard,
    is_enter,
    label,
    row,
    show_text,
    styled,
)

_PAGE = 50
_OPTIONS = (
    ("match_case", "Aa", "Match case", "Stop only at this exact letter case"),
    ("whole_word", "W", "Whole word", "Do not stop inside a longer word"),
    ("keep", "Keep", "Keep", "Leave the keyword in the reply"),
)


class KeywordField(QLineEdit):
    """One line that draws line breaks, tabs and edge spaces as symbols."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.textEdited.connect(self._draw_symbols)

    def keyword(self) -> str:
        return from_editable(self.text())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event) and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insert(visible("\n"))
        else:
            super().keyPressEvent(event)

    def _draw_symbols(self, typed: str) -> None:
        drawn = visible(typed.replace(visible(" "), " "))
        if drawn != typed:
            position = self.cursorPosition()
            self.setText(drawn)
            self.setCursorPosition(position)


class _KeywordRow(QWidget):
    def __init__(self, edit: Callable[..., object], remove: Callable[[], None]) -> None:
        super().__init__()
        self._edit = edit
        self._keyword: StopKeyword | None = None
        self._field = styled(KeywordField("Keyword"), "inline")
        self._is_edited = False
        self._field.textEdited.connect(self._note_edit)
        self._field.editingFinished.connect(self.commit_text)
        self._toggles: dict[str, QAbstractButton] = {"enabled": Switch("Use this keyword", height=14)}
        for option, caption, name, meaning in _OPTIONS:
            button = self._toggles[option] = styled(QToolButton(), "option")
            button.setText(caption)
            button.setCheckable(True)
            button.setAccessibleName(name)
            button.setToolTip(f"{name}: {meaning.lower()}")
            button.setFixedSize(button.fontMetrics().horizontalAdvance(caption) + 12, 24)
        for option, toggle in self._toggles.items():
            toggle.clicked.connect(lambda on, option=option: edit(**{option: on}))
        switch, *options = self._toggles.values()
        delete = IconButton("close", "Remove keyword", remove, size=24)
        self.setLayout(row(switch, self._field, *options, delete, spacing=2))

    def show_keyword(self, keyword: StopKeyword) -> None:
        # Text that is being typed survives a change to this keyword's options, or to another keyword.
        if not (self._keyword and self._keyword.text == keyword.text and self._is_edited):
            self._field.setText(editable(keyword.text))
            self._field.setCursorPosition(0)
            self._is_edited = False
        self._keyword = keyword
        font = self._field.font()
        font.setStrikeOut(not keyword.enabled)
        self._field.setFont(font)
        for option, toggle in self._toggles.items():
            toggle.setChecked(getattr(keyword, option))

    def commit_text(self) -> None:
        if self._is_edited and not self.isHidden():
            self._is_edited = False
            self._edit(text=self._field.keyword())

    def _note_edit(self) -> None:
        self._is_edited = True


class StopEditor(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._stops = state.stop_list
        self._rows: list[_KeywordRow] = []
        self._most_rows = _PAGE
        self._list = column(spacing=4)
        self._more = Button("Show more", self._show_more, "flat")
        self._new = KeywordField("Add a keyword")
        self._new.setPlaceholderText("Add a keyword…")
        self._error = label(kind="error", wrap=True)
        self.setLayout(
            column(
                label("Stop keywords", "heading"),
                label("A reply ends just before any of these, in any letter case.", "hint", wrap=True),
                self._list,
                self._more,
                row(self._new, IconButton("plus", "Add keyword", self._add, size=32), spacing=4),
                self._error,
                label("Shift+Enter or \\n types a line break.", "hint", wrap=True),
            )
        )
        self.setFocusProxy(self._new)
        self._new.returnPressed.connect(self._add)
        self._new.textEdited.connect(self._error.hide)
        state.chats.collect_edits.connect(self._commit_rows)
        state.chats.opened.connect(self._refresh)
        state.chats.settings_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        keywords = self._stops.keywords[: self._most_rows]
        while len(self._rows) > len(keywords):
            discard(self._rows.pop())
        for index in range(len(self._rows), len(keywords)):
            edit = partial(self._attempt, self._stops.edit, index)
            self._rows.append(_KeywordRow(edit, partial(self._stops.remove, index)))
            self._list.addWidget(self._rows[-1])
        for keyword_row, keyword in zip(self._rows, keywords, strict=True):
            keyword_row.show_keyword(keyword)
        self._more.setVisible(len(keywords) < len(self._stops.keywords))
        self._error.hide()

    def _commit_rows(self) -> None:
        for keyword_row in self._rows:
            keyword_row.commit_text()

    def _show_more(self) -> None:
        self._most_rows += _PAGE
        self._refresh()

    def _add(self) -> None:
        self._most_rows = max(self._most_rows, min(len(self._stops.keywords) + 1, 10 * _PAGE))
        if self._attempt(self._stops.add, self._new.keyword()):
            self._new.clear()

    def _attempt(self, change: Callable[..., None], *arguments: object, **changes: object) -> bool:
        try:
            change(*arguments, **changes)
        except CaesuraError as error:
            self._refresh()
            show_text(self._error, str(error))
            return False
        return True
