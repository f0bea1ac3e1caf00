"""A plain text editor that stays quick however long a line is."""

from PySide6.QtCore import QMimeData, Qt, QTimer
from PySide6.QtGui import QInputMethodEvent, QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from gui.rendering.long_lines import LONGEST_LINE, SOFT_MARK, as_typed, next_part, with_soft_breaks

_READ_AT_ONCE = 30_000  # characters
_Key = QKeySequence.StandardKey
_Move = QTextCursor.MoveOperation
_FORWARD_KEYS = (_Key.MoveToNextChar, _Key.MoveToNextWord, _Key.Delete, _Key.DeleteEndOfWord)
_DELETING_AHEAD = {_Key.DeleteEndOfWord: _Move.NextWord, _Key.DeleteEndOfLine: _Move.EndOfBlock}


class TextBox(QPlainTextEdit):
    """Use it in place of `QPlainTextEdit`. Its soft breaks are in nothing that it gives out.

    A soft break is a mark and a paragraph's end. The cursor never rests between the two, and keys pass over
    both, so that an edit cannot turn one into a real line break.
    """

    def __init__(
        self, *, readOnly: bool = False, tabChangesFocus: bool = False, placeholderText: str = ""
    ) -> None:
        super().__init__(readOnly=readOnly, tabChangesFocus=tabChangesFocus, placeholderText=placeholderText)
        self.cursorPositionChanged.connect(self._leave_soft_break)
        self._unwritten = ""
        self._next_step = QTimer(self, singleShot=True)
        self._next_step.timeout.connect(self._write_more)

    def setPlainText(self, text: str) -> None:
        """A text that is only to be read may be megabytes long, and is put in over several frames."""
        if self.isReadOnly():
            self.setUndoRedoEnabled(False)
            self.clear()
            self._unwritten = text
            self._write_more()
            self.moveCursor(_Move.Start)
        else:
            super().setPlainText(with_soft_breaks(text))

    def toPlainText(self) -> str:
        return as_typed(self.document().toRawText()) + self._unwritten

    def insertPlainText(self, text: str) -> None:
        super().insertPlainText(self._fitted(text))

    def insertFromMimeData(self, data: QMimeData) -> None:
        if data.hasText() and not self.isReadOnly():
            self.insertPlainText(data.text())
            self.ensureCursorVisible()

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        data.setText(as_typed(self.textCursor().selectedText()))
        return data

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        if len(event.commitString()) > LONGEST_LINE:
            text = self._fitted(event.commitString())
            event.setCommitString(text, event.replacementStart(), event.replacementLength())
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._step_over_soft_break(event)
        if not self._delete_ahead(event):
            super().keyPressEvent(event)

    def _write_more(self) -> None:
        parts = []
        end = 0
        while end < min(_READ_AT_ONCE, len(self._unwritten)):
            part, end = next_part(self._unwritten, end)
            parts.append(part)
        self._unwritten = self._unwritten[end:]
        cursor = QTextCursor(self.document())
        cursor.movePosition(_Move.End)
        cursor.insertText("".join(parts))
        if self._unwritten:
            self._next_step.start(0)

    def _fitted(self, text: str) -> str:
        """Many short pastes into one line add up, so a full line is broken before the next."""
        is_line_full = self.textCursor().block().length() > 2 * LONGEST_LINE
        return (f"{SOFT_MARK}\u2029" if is_line_full and text else "") + with_soft_breaks(text)

    def _is_in_soft_break(self, position: int) -> bool:
        document = self.document()
        if not 0 < position < document.characterCount() - 1:
            return False
        return document.characterAt(position - 1) + document.characterAt(position) == f"{SOFT_MARK}\u2029"

    def _leave_soft_break(self) -> None:
        cursor = self.textCursor()
        anchor, position = (end - self._is_in_soft_break(end) for end in (cursor.anchor(), cursor.position()))
        if (anchor, position) != (cursor.anchor(), cursor.position()):
            cursor.setPosition(anchor)
            cursor.setPosition(position, QTextCursor.MoveMode.KeepAnchor)
            self.setTextCursor(cursor)

    def _step_over_soft_break(self, event: QKeyEvent) -> None:
        """Both sides of a soft break are one place in the text, so a key acts from the side that it faces."""
        cursor = self.textCursor()
        is_selecting = event.matches(_Key.SelectNextChar) or event.matches(_Key.SelectNextWord)
        if cursor.hasSelection() and not is_selecting:
            return
        if is_selecting or any(map(event.matches, _FORWARD_KEYS)):
            step = 1
        elif event.key() == Qt.Key.Key_Backspace or event.matches(_Key.Backspace):
            step = -1
        else:
            return
        mode = QTextCursor.MoveMode.KeepAnchor if is_selecting else QTextCursor.MoveMode.MoveAnchor
        while self._is_in_soft_break(cursor.position() + step):
            cursor.setPosition(cursor.position() + 2 * step, mode)
            self.setTextCursor(cursor)

    def _delete_ahead(self, event: QKeyEvent) -> bool:
        """Left to itself, Qt would delete the mark at the end of a line, and keep the break."""
        move = next((move for key, move in _DELETING_AHEAD.items() if event.matches(key)), None)
        if move is None or self.isReadOnly() or not self.textCursor().block().text().endswith(SOFT_MARK):
            return False
        if not self.textCursor().hasSelection():
            self.moveCursor(move, QTextCursor.MoveMode.KeepAnchor)
        self.textCursor().removeSelectedText()
        return True
