"""The tokens that end a turn: the model's own, and those that the user adds."""

from functools import partial

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from backend import CaesuraError
from backend.stops.notation import visible
from gui.state.app import AppState
from gui.views.widgets import IconButton, column, discard, frame, label, row, show_text


class EndTokens(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._rows: list[QWidget] = []
        self._shown: object = None
        self._list = column(spacing=0)
        self._error = label(kind="error", wrap=True)
        self._field = QLineEdit(placeholderText="Add a special token or id…")
        self._field.setAccessibleName("Add an end token")
        self._names = QStringListModel(self)
        completer = QCompleter(self._names, self)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self._field.setCompleter(completer)
        self.setLayout(column(self._list, self._field, self._error, spacing=4))
        self._error.hide()
        self._field.returnPressed.connect(self._add)
        for signal in (state.model.changed, state.chats.opened, state.chats.settings_changed):
            signal.connect(self._refresh)
        self._refresh()

    @property
    def _spellings(self) -> dict[int, str]:
        return dict(self._state.model.info.special_tokens) if self._state.model.info else {}

    def _refresh(self) -> None:
        info = self._state.model.info
        added = self._state.chats.current.settings.stop_tokens
        if self._shown == (shown := (info, added)):
            return
        self._shown, spellings = shown, self._spellings
        self._names.setStringList(list(spellings.values()))
        for old in self._rows:
            discard(old)
        self._rows = [] if info else [label("Load a model to see its own end tokens.", "hint", wrap=True)]
        for token in sorted(info.end_tokens if info else ()):
            self._rows.append(self._row(token, spellings, label("the model's own", "hint")))
        for token in added:
            remove = IconButton(
                "close", "Remove token", partial(self._state.stop_list.remove_token, token), 22
            )
            self._rows.append(self._row(token, spellings, remove))
        for new in self._rows:
            self._list.addWidget(new)

    @staticmethod
    def _row(token: int, spellings: dict[int, str], last: QWidget) -> QWidget:
        text = f"{visible(spellings[token])}  ·  {token}" if token in spellings else f"Token {token}"
        return frame(row(label(text, wrap=True), last, margins=(4, 2, 0, 2)))

    def _add(self) -> None:
        try:
            self._state.stop_list.add_token(self._field.text(), self._state.model.info)
        except CaesuraError as error:
            show_text(self._error, str(error))
        else:
            self._field.clear()
            self._error.hide()
