"""Cut, Copy and Paste in the Edit menu. They go to the widget that has the focus."""

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QMenu, QPlainTextEdit, QTextEdit, QWidget

from gui.state.notices import Notices
from gui.views.widgets import add_action

_KEYS = QKeySequence.StandardKey
_Editor = QLineEdit | QPlainTextEdit | QTextEdit


def add_clipboard_commands(menu: QMenu, window: QWidget, notices: Notices) -> None:
    def cut() -> None:
        focused = window.focusWidget()
        if isinstance(focused, _Editor) and not focused.isReadOnly() and _has_selection(focused):
            focused.cut()
        else:
            notices.say_why_not("To cut, first select text that can be edited.")

    def copy() -> None:
        focused = window.focusWidget()
        if isinstance(focused, _Editor) and _has_selection(focused):
            focused.copy()
        elif isinstance(focused, QLabel) and focused.hasSelectedText():
            QApplication.clipboard().setText(focused.selectedText())
        else:
            notices.say_why_not("To copy, first select some text.")

    def paste() -> None:
        focused = window.focusWidget()
        if not isinstance(focused, _Editor) or focused.isReadOnly():
            notices.say_why_not("To paste, first click in a text field.")
        elif _can_paste(focused):
            focused.paste()
        else:
            notices.say_why_not("The clipboard holds nothing that can be pasted here.")

    add_action(menu, "Cu&t", cut, _KEYS.Cut)
    add_action(menu, "&Copy", copy, _KEYS.Copy)
    add_action(menu, "&Paste", paste, _KEYS.Paste)


def _has_selection(editor: _Editor) -> bool:
    return editor.hasSelectedText() if isinstance(editor, QLineEdit) else editor.textCursor().hasSelection()


def _can_paste(editor: _Editor) -> bool:
    return bool(QApplication.clipboard().text()) if isinstance(editor, QLineEdit) else editor.canPaste()
