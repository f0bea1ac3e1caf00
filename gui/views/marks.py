"""Colours stretches of text without changing the document."""

from collections.abc import Iterable

from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from gui.theme import theme

Span = tuple[int, int, QTextCharFormat]


def marked(background: str = "accent_soft", color: str = "accent_text") -> QTextCharFormat:
    style, colors = QTextCharFormat(), theme().colors
    style.setBackground(QColor(getattr(colors, background)))
    style.setForeground(QColor(getattr(colors, color)))
    return style


def qt_length(text: str) -> int:
    """Qt counts UTF-16 units, so an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def mark_spans(view: QTextEdit | QPlainTextEdit, text: str, spans: Iterable[Span]) -> None:
    """`spans` count characters of `text`, which the view holds."""
    selections, place, position = [], 0, 0
    for start, end, style in spans:
        position += qt_length(text[place:start]) - qt_length(text[start:place])
        place, selection = start, QTextEdit.ExtraSelection()
        cursor = QTextCursor(view.document())
        cursor.setPosition(position)
        cursor.setPosition(position + qt_length(text[start:end]), QTextCursor.MoveMode.KeepAnchor)
        selection.cursor, selection.format = cursor, style
        selections.append(selection)
    view.setExtraSelections(selections)
