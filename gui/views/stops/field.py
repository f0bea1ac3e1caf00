"""The field in which a keyword is typed."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

from backend.stops.notation import editable, from_editable, visible
from gui.views.widgets import is_enter

_PATTERN_SYMBOLS = str.maketrans({"↵": r"\n", "⇥": r"\t", "␍": r"\r", "␣": " "})


class KeywordField(QLineEdit):
    """One line that draws line breaks, tabs and edge spaces as symbols."""

    lines_pasted = Signal(str)
    undo_asked = Signal()
    redo_asked = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(maxLength=2_000_000)  # Qt's own limit would cut a pasted list in silence
        self.setAccessibleName(name)
        self.textEdited.connect(self._draw_symbols)

    def keyword(self, is_pattern: bool) -> str:
        """A pattern's backslashes are its own."""
        return self.text().translate(_PATTERN_SYMBOLS) if is_pattern else from_editable(self.text())

    def show_keyword(self, text: str, is_pattern: bool) -> None:
        self.setText(visible(text) if is_pattern else editable(text))
        self.setCursorPosition(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event) and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insert(visible("\n"))
        elif event.matches(QKeySequence.StandardKey.Undo) and not self.isUndoAvailable():
            self.undo_asked.emit()
        elif event.matches(QKeySequence.StandardKey.Redo) and not self.isRedoAvailable():
            self.redo_asked.emit()
        else:
            super().keyPressEvent(event)

    def _draw_symbols(self, typed: str) -> None:
        drawn = visible(typed.replace(visible(" "), " ").replace("\r\n", "\n"))
        if drawn != typed:
            position = self.cursorPosition()
            self.setText(drawn)
            self.setCursorPosition(position)
        self.lines_pasted.emit(typed if "\n" in typed else "")
