"""The box in which a message is typed or edited. It turns keys and pastes into signals."""

from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import QInputMethodEvent, QKeyEvent

from gui.state.preferences.flags import ENTER_SENDS
from gui.state.preferences.preferences import Preferences
from gui.state.replies.long_pastes import LONG_PASTE
from gui.theme import theme
from gui.views.widgets import fit_to_lines, is_enter, is_escape, styled
from gui.views.widgets.bounded_box import BoundedTextBox

_PAGE_DIRECTIONS: dict[int, int] = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}


def local_files(data: QMimeData) -> list[Path]:
    """The files among what was pasted or dropped."""
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


class MessageBox(BoundedTextBox):
    submitted = Signal()
    escaped = Signal()
    up_from_empty = Signal()
    paged = Signal(int)  # -1 for Page Up and 1 for Page Down, while the box has nothing to scroll itself
    files_given = Signal(list)
    long_text_given = Signal(object, bool)  # the text, and whether there was room to paste it

    _takes_escape = False  # Qt calls `event` already while the base class is being set up

    def __init__(
        self,
        name: str,
        preferences: Preferences,
        *,
        most_lines: int = 8,
        can_attach: bool = False,
        takes_escape: bool = False,
    ) -> None:
        super().__init__(tabChangesFocus=True)
        self._preferences = preferences
        self._can_attach = can_attach
        self._takes_escape = takes_escape
        self._is_composing = False  # an input method, as for Japanese, is in the middle of a word
        styled(self, "bare")
        self.setAccessibleName(name)
        theme().changed.connect(self._set_font)
        self._set_font()
        fit_to_lines(self, least=1, most=most_lines, padding=10)

    def event(self, event: QEvent) -> bool:
        # Before Qt runs a shortcut, it asks whether the focused widget would rather have the key.
        if self._takes_escape and event.type() == QEvent.Type.ShortcutOverride and is_escape(event):
            event.accept()
            return True
        return super().event(event)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._is_composing = bool(event.preeditString())
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key == Qt.Key.Key_Escape:
            self.escaped.emit()
        elif key == Qt.Key.Key_Up and self.document().isEmpty():
            self.up_from_empty.emit()
        elif key in _PAGE_DIRECTIONS and self.verticalScrollBar().maximum() == 0:
            self.paged.emit(_PAGE_DIRECTIONS[key])
        elif is_enter(event):
            self._on_enter(event.modifiers())
        else:
            super().keyPressEvent(event)

    def insertFromMimeData(self, data: QMimeData) -> None:
        text = data.text()
        files = local_files(data)
        if self._can_attach and files:
            self.files_given.emit(files)
        elif self._can_attach and len(text) >= LONG_PASTE:
            has_room = self.has_room_for(text)
            if has_room:
                super().insertFromMimeData(data)
            self.long_text_given.emit(text, has_room)
        else:
            super().insertFromMimeData(data)

    def _on_enter(self, modifiers: Qt.KeyboardModifier) -> None:
        if self._is_composing:
            return  # this Enter belongs to the input method
        has_control = modifiers & Qt.KeyboardModifier.ControlModifier
        has_shift = modifiers & Qt.KeyboardModifier.ShiftModifier
        if has_control or (self._preferences.flag(ENTER_SENDS) and not has_shift):
            self.submitted.emit()
        else:
            self.insertPlainText("\n")
            self.ensureCursorVisible()

    def _set_font(self) -> None:
        self.setFont(theme().reading_font())
