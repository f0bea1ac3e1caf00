"""One keyword in the list."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QAbstractButton, QToolButton, QWidget

from backend import StopKeyword
from gui.views.controls.keywords.field import KeywordField
from gui.views.widgets import IconButton, Switch, Toggle, column, label, plain_tooltip, row, show_text, styled

_OPTIONS = {
    "match_case": ("Aa", "Match case", "stop only at this exact letter case"),
    "whole_word": ("W", "Whole word", "do not stop inside a longer word"),
    "regex": (".*", "Pattern", r"a regular expression, such as Step \d+; a match can have 256 characters"),
    "keep": ("Keep", "Keep", "leave the keyword in the reply"),
}


def option_button(option: str) -> QToolButton:
    caption, name, meaning = _OPTIONS[option]
    return Toggle(caption, name, f"{name}: {meaning}")


class KeywordRow(QWidget):
    typed = Signal(str)

    def __init__(self, edit: Callable[..., object], remove: Callable[[], None]) -> None:
        super().__init__()
        self._edit = edit
        self._keyword = StopKeyword("?")
        self.field = styled(KeywordField("Keyword"), "inline")
        self._is_edited = False
        self.field.textEdited.connect(self._note_edit)
        self.field.editingFinished.connect(self.commit_text)
        self._toggles: dict[str, QAbstractButton] = {"enabled": Switch("Use this keyword", height=14)}
        self._toggles |= {option: option_button(option) for option in _OPTIONS}
        for option, toggle in self._toggles.items():
            toggle.clicked.connect(lambda on, option=option: edit(**{option: on}))
        switch, *options = self._toggles.values()
        self._hits = label(kind="count")
        self._warning = label(kind="warning", wrap=True)
        delete = IconButton("close", "Remove keyword", remove, size=22)
        self._warning.setContentsMargins(32, 0, 0, 0)
        self.setLayout(
            column(row(switch, self.field, self._hits, *options, delete, spacing=1), self._warning, spacing=0)
        )

    def show_keyword(self, keyword: StopKeyword, hits: int, warning: str) -> None:
        # Text that is being typed survives a change to this keyword's options, or to another keyword.
        if not (self._keyword.text == keyword.text and self._is_edited):
            self.field.show_keyword(keyword.text, keyword.regex)
            self._is_edited = False
        self._keyword = keyword
        self.field.setToolTip(plain_tooltip(self.field.text()))
        font = self.field.font()
        font.setStrikeOut(not keyword.enabled)
        self.field.setFont(font)
        for option, toggle in self._toggles.items():
            toggle.setChecked(getattr(keyword, option))
        show_text(self._hits, f"{hits:,}×" if hits else "")
        self._hits.setToolTip(f"Stopped {hits:,} {'reply' if hits == 1 else 'replies'} in this chat")
        self._hits.setAccessibleName(self._hits.toolTip())
        show_text(self._warning, warning)

    def commit_text(self) -> None:
        if self._is_edited and not self.isHidden():
            self._is_edited = False
            self._edit(text=self.field.keyword(self._keyword.regex))

    def _note_edit(self) -> None:
        self._is_edited = True
        self.typed.emit(self.field.keyword(self._keyword.regex))
