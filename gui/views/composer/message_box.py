"""The box in which a message is typed or edited. It turns keys and pastes into signals."""

import re
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import QImage, QInputMethodEvent, QKeyEvent

from gui.state.preferences.flags import ENTER_SENDS
from gui.state.preferences.preferences import Preferences
from gui.state.replies.long_pastes import LONG_PASTE
from gui.theme import theme
from gui.views.widgets import fit_to_lines, is_enter, is_escape, styled
from gui.views.widgets.bounded_box import BoundedTextBox

_PAGE_DIRECTIONS: dict[int, int] = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_LONE_ADDRESS = re.compile(r"\s*((https?|data|blob):\S*\s*)?")


def local_files(data: QMimeData) -> list[Path]:
    """The files among what was pasted or dropped."""
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def has_picture(data: QMimeData) -> bool:
    """Cells and paragraphs are copied with a picture of them, and a web page's picture with its address."""
    is_picture = data.hasImage() or any(map(data.hasFormat, _PICTURE_TYPES))
    return is_picture and _LONE_ADDRESS.fullmatch(data.text()) is not None


def picture_in(data: QMimeData) -> bytes | QImage:
    """As a file's bytes where they are on offer, since those can be decoded away from the window's thread."""
    for media_type in filter(data.hasFormat, _PICTURE_TYPES):
        if encoded := data.data(media_type):
            return bytes(encoded.data())
    return QImage(data.imageData() or QImage())


class MessageBox(BoundedTextBox):
    submitted = Signal()
    escaped = Signal()
    up_from_empty = Signal()
    paged = Signal(int)  # -1 for Page Up and 1 for Page Down, while the box has nothing to scroll itself
    files_given = Signal(list)
    picture_given = Signal(object)  # as `picture_in` gives it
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

    def canInsertFromMimeData(self, data: QMimeData) -> bool:
        can_attach = self._can_attach and (bool(local_files(data)) or has_picture(data))
        return can_attach or super().canInsertFromMimeData(data)

    def insertFromMimeData(self, data: QMimeData) -> None:
        text = data.text()
        files = local_files(data)
        if self._can_attach and files:
            self.files_given.emit(files)
        elif self._can_attach and has_picture(data):
            self.picture_given.emit(picture_in(data))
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
