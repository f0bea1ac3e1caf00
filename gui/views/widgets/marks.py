"""Colours stretches of text without changing the document."""

from bisect import bisect_right
from collections.abc import Iterable

from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from gui.rendering.long_lines import SOFT_BREAK
from gui.theme import theme

Span = tuple[int, int, QTextCharFormat]


def marked(background: str = "accent_soft", color: str = "accent_text") -> QTextCharFormat:
    style = QTextCharFormat()
    colors = theme().colors
    style.setBackground(QColor(getattr(colors, background)))
    style.setForeground(QColor(getattr(colors, color)))
    return style


def qt_length(text: str) -> int:
    """Qt counts UTF-16 units, so an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Positions:
    """Turns places in a view's text into positions in its document. It is quickest in rising order."""

    def __init__(self, document: QTextDocument, text: str) -> None:
        self._text = text
        self._place = self._position = 0
        self._soft_breaks: list[int] = []  # their places in the text
        self._added = [0]  # what the document has over the text, after so many soft breaks
        for found in SOFT_BREAK.finditer(document.toRawText()):
            self._soft_breaks.append(found.start() - self._added[-1])
            self._added.append(self._added[-1] + len(found[0]))

    def of(self, place: int) -> int:
        passed = self._text[min(self._place, place) : max(self._place, place)]
        self._position += qt_length(passed) if place > self._place else -qt_length(passed)
        self._place = place
        return self._position + self._added[bisect_right(self._soft_breaks, place)]


def mark_spans(view: QTextEdit | QPlainTextEdit, text: str, spans: Iterable[Span]) -> None:
    """`spans` count characters of `text`, which the view holds."""
    positions = Positions(view.document(), text)
    selections = []
    for start, end, style in spans:
        cursor = QTextCursor(view.document())
        cursor.setPosition(positions.of(start))
        cursor.setPosition(positions.of(end), QTextCursor.MoveMode.KeepAnchor)
        selection = QTextEdit.ExtraSelection()
        selection.cursor = cursor
        selection.format = style
        selections.append(selection)
    view.setExtraSelections(selections)
