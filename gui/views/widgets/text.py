"""Labels, editors and progress bars. Their text is never taken for markup."""

from html import escape

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import (
    QLabel,
    QPlainTextEdit,
    QProgressBar,
    QWidget,
)

from gui.views.widgets.layout import styled


def label(text: str = "", kind: str = "", wrap: bool = False) -> QLabel:
    """Never guesses that its text is HTML."""
    widget = styled(QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap), kind)
    if wrap:
        widget.setMinimumWidth(1)  # or one long word would widen the window
        policy = widget.sizePolicy()
        policy.setHorizontalStretch(1)
        widget.setSizePolicy(policy)
    return widget


def show_text(widget: QLabel, text: str) -> None:
    """A label that takes no room while it has nothing to say."""
    widget.setText(text)
    widget.setVisible(bool(text))


def elided(widget: QWidget, text: str, width: int) -> str:
    return widget.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, width)


def plain_tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{escape(text)}</p>" if text else ""


def typed_text(editor: QPlainTextEdit) -> str:
    """`toPlainText` would turn no-break spaces into ordinary ones."""
    return editor.document().toRawText().replace("\u2029", "\n")


def show_in_editor(editor: QPlainTextEdit, text: str) -> None:
    """Fills an editor without making it report an edit."""
    with QSignalBlocker(editor):
        editor.setPlainText(text)
    editor.moveCursor(QTextCursor.MoveOperation.End)
    editor.viewport().update()


def is_enter(event: QKeyEvent) -> bool:
    return event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def progress_bar(name: str) -> QProgressBar:
    bar = QProgressBar(textVisible=False)
    bar.setAccessibleName(name)
    return bar


def show_progress(bar: QProgressBar, done: int, total: int) -> None:
    # Scaled, because byte counts overflow Qt's integers. An empty range means "busy".
    bar.setRange(0, 1000 if total else 0)
    bar.setValue(1000 * done // total if total else 0)


def literal(text: str) -> str:
    """For a button or a menu item, where & would mark a shortcut."""
    return text.replace("&", "&&")
