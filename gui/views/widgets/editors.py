"""Reading, filling and sizing the fields in which the user types."""

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from gui.rendering.long_lines import as_typed


def is_enter(event: QKeyEvent) -> bool:
    return event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def is_escape(event: QEvent) -> bool:
    return isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape


def typed_text(editor: QPlainTextEdit) -> str:
    """Exactly what was typed. Qt's own `toPlainText` would turn no-break spaces into ordinary ones."""
    return as_typed(editor.document().toRawText())


def show_in_editor(editor: QPlainTextEdit, text: str) -> None:
    """Fills an editor without making it report an edit."""
    if not editor.isVisible():
        # Its viewport is not sized yet, and Qt would lay out a window's worth of text to show the cursor.
        editor.viewport().resize(editor.size())
    with QSignalBlocker(editor):
        editor.setPlainText(text)
    editor.moveCursor(QTextCursor.MoveOperation.End)
    editor.viewport().update()


def fit_to_lines(editor: QPlainTextEdit, *, least: int, most: int, padding: int) -> None:
    """From now on, keeps an editor as tall as its wrapped text, between `least` and `most` lines."""

    def fit() -> None:
        lines = max(least, _count_wrapped_lines(editor, most))
        line_height = editor.fontMetrics().lineSpacing() + 1
        editor.setFixedHeight(lines * line_height + padding)

    # The document reports a new layout while it is still making it, so the fitting waits for a timer.
    after_layout = QTimer(editor, singleShot=True)
    after_layout.timeout.connect(fit)
    editor.document().documentLayout().update.connect(lambda: after_layout.start())
    editor.textChanged.connect(fit)
    fit()


def _count_wrapped_lines(editor: QPlainTextEdit, most: int) -> int:
    lines = 0
    block = editor.document().firstBlock()
    while block.isValid() and lines < most:
        editor.blockBoundingRect(block)  # lays the block out; until then it counts as one line
        lines += block.layout().lineCount()
        block = block.next()
    return min(lines, most)


class SearchField(QLineEdit):
    """A one-line field that keeps Esc for itself. Elsewhere in the window, Esc stops the reply."""

    escaped = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(placeholderText=name, maxLength=200)
        self.setAccessibleName(name)

    def event(self, event: QEvent) -> bool:
        if not is_escape(event):
            return super().event(event)
        event.accept()  # Qt first asks whether the field wants the key, before it looks for a shortcut
        if event.type() == QEvent.Type.KeyPress:
            self.escaped.emit()
        return True
