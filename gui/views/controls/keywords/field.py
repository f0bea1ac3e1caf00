"""The field in which a keyword is typed."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QValidator
from PySide6.QtWidgets import QLineEdit

from backend.stops.lists import quoted
from backend.stops.notation import editable, from_editable, visible
from gui.views.widgets import is_enter

_LONGEST_SHOWN = 10_000  # Qt lays the whole line out at each key press
_PATTERN_SYMBOLS = str.maketrans({"↵": r"\n", "⇥": r"\t", "␍": r"\r", "␣": " "})
_DRAWN_SYMBOLS = {"↵": "\n", "⇥": "\t", "␍": "\r", "␣": " "}


def read_typed(text: str, is_pattern: bool) -> str:
    """A pattern's backslashes are its own."""
    return text.translate(_PATTERN_SYMBOLS) if is_pattern else from_editable(text)


def keywords_listed_in(text: str, is_pattern: bool, by_lines: bool) -> list[str]:
    """If the text is a list: of strings in quotes or, with `by_lines`, of several lines."""
    plain = text
    for symbol, meaning in _DRAWN_SYMBOLS.items():
        plain = plain.replace(symbol, meaning)
    if not is_pattern and (strings := quoted.read_several(plain)):
        return strings
    lines = [line.rstrip(" ␣\r") for line in text.replace("↵", "\n").split("\n")] if by_lines else []
    keywords = [read_typed(line, is_pattern) for line in lines if line]
    return keywords if len(keywords) > 1 else []


class _LengthGuard(QValidator):
    """Takes back whatever makes the line too long, however it was pasted or dropped."""

    refused = Signal(str)

    def validate(self, text: str, position: int) -> QValidator.State:
        if len(text) <= _LONGEST_SHOWN:
            return QValidator.State.Acceptable
        self.refused.emit(text)
        return QValidator.State.Invalid


class KeywordField(QLineEdit):
    """One line that draws line breaks, tabs and edge spaces as symbols."""

    typed = Signal(bool)  # whether several lines have just been pasted
    overflowed = Signal(str)  # a paste that is too long to show, and is not in the field
    undo_asked = Signal()
    redo_asked = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(maxLength=100_000_000)  # Qt's own limit would cut a pasted list in silence
        self.setAccessibleName(name)
        self._given = ""
        guard = _LengthGuard(self)
        guard.refused.connect(self.overflowed, Qt.ConnectionType.QueuedConnection)
        self.setValidator(guard)
        self.textEdited.connect(self._draw_symbols)

    def keyword(self, is_pattern: bool) -> str:
        return read_typed(self.text(), is_pattern)

    def show_keyword(self, text: str, is_pattern: bool) -> None:
        self._given = visible(text) if is_pattern else editable(text)
        self.setText(self._given)
        self.setCursorPosition(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event) and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insert(visible("\n"))
        elif event.matches(QKeySequence.StandardKey.Undo) and self.text() == self._given:
            self.undo_asked.emit()
        elif event.matches(QKeySequence.StandardKey.Undo):
            # Drawing the symbols empties Qt's own history, so what was typed goes in one step.
            self.setText(self._given)
            self.textEdited.emit(self._given)
        elif event.matches(QKeySequence.StandardKey.Redo) and self.text() == self._given:
            self.redo_asked.emit()
        else:
            super().keyPressEvent(event)

    def _draw_symbols(self, typed: str) -> None:
        lines = typed.replace("\r\n", "\n")
        # A line copied whole brings its line break along.
        lines = lines.removesuffix("\n") if lines.strip("\n") else lines
        drawn = visible(lines.replace(visible(" "), " "))
        if drawn != typed:
            position = self.cursorPosition()
            self.setText(drawn)
            self.setCursorPosition(position)
        self.typed.emit("\n" in lines.strip("\n"))
