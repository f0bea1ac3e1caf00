"""The box in which a message is typed."""

from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import QInputMethodEvent, QKeyEvent

from gui.state.preferences.flags import ENTER_SENDS
from gui.state.replies.long_pastes import LONG_PASTE
from gui.state.saving.saver import Saver
from gui.theme import theme
from gui.views.widgets import fit_to_lines, is_enter, styled
from gui.views.widgets.bounded_box import BoundedTextBox


def local_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


class MessageBox(BoundedTextBox):
    submitted = Signal()
    escaped = Signal()
    up_from_empty = Signal()
    paged = Signal(int)
    files_given = Signal(list)
    long_text_given = Signal(object, bool)  # with whether there was room for it

    def __init__(self, name: str, saver: Saver, most_lines: int = 8) -> None:
        super().__init__(tabChangesFocus=True)
        styled(self, "bare")
        self.setAccessibleName(name)
        self.takes_escape = False
        self.can_attach = False
        self._saver = saver
        self._composing = False
        theme().changed.connect(self._set_font)
        self._set_font()
        fit_to_lines(self, 1, most_lines, padding=10)

    def event(self, event: QEvent) -> bool:
        is_key = event.type() == QEvent.Type.ShortcutOverride
        if is_key and self.takes_escape and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            event.accept()  # or the window's shortcut would take it
            return True
        return super().event(event)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = bool(event.preeditString())
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        held = event.modifiers()
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        elif event.key() == Qt.Key.Key_Up and self.document().isEmpty():
            self.up_from_empty.emit()
        elif (
            event.key() in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown) and not self.verticalScrollBar().maximum()
        ):
            self.paged.emit(-1 if event.key() == Qt.Key.Key_PageUp else 1)
        elif not is_enter(event):
            super().keyPressEvent(event)
        elif self._composing:
            return  # this Enter belongs to the input method
        elif held & Qt.KeyboardModifier.ControlModifier or (
            self._saver.flag(ENTER_SENDS) and not held & Qt.KeyboardModifier.ShiftModifier
        ):
            self.submitted.emit()
        else:
            self.insertPlainText("\n")
            self.ensureCursorVisible()

    def insertFromMimeData(self, data: QMimeData) -> None:
        text = data.text()
        if self.can_attach and (files := local_files(data)):
            self.files_given.emit(files)
        elif self.can_attach and len(text) >= LONG_PASTE:
            has_room = self.has_room_for(text)
            if has_room:
                super().insertFromMimeData(data)
            self.long_text_given.emit(text, has_room)
        else:
            super().insertFromMimeData(data)

    def _set_font(self) -> None:
        self.setFont(theme().reading_font())
