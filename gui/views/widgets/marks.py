"""Colours stretches of text without changing the document."""

from bisect import bisect_right
from collections.abc import Iterable

from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from gui.rendering.long_lines import SOFT_BREAK
from gui.theme import theme

Span = tuple[int, int, QTextCharFormat]  # its start and end, as indexes into a Python string, and its look


def marked(background: str = "accent_soft", color: str = "accent_text") -> QTextCharFormat:
    """The look of marked text, from the names of two of the theme's colours."""
    colors = theme().colors
    style = QTextCharFormat()
    style.setBackground(QColor(getattr(colors, background)))
    style.setForeground(QColor(getattr(colors, color)))
    return style


def qt_length(text: str) -> int:
    """Qt counts UTF-16 units, so an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Positions:
    """Turns indexes into a view's text into positions in its document.

    The two differ because Qt counts UTF-16 units, and because the document also holds soft breaks. Each
    answer is counted on from the one before, so it is quickest to ask in rising order.
    """

    def __init__(self, document: QTextDocument, text: str) -> None:
        self._text = text
        self._last_index = 0
        self._units_before_last_index = 0
        self._soft_break_indexes: list[int] = []
        self._added_by_breaks = [0]  # item n is the length of the first n soft breaks together
        for soft_break in SOFT_BREAK.finditer(document.toRawText()):
            added = self._added_by_breaks[-1]
            self._soft_break_indexes.append(soft_break.start() - added)
            self._added_by_breaks.append(added + len(soft_break[0]))

    def of(self, index: int) -> int:
        if index > self._last_index:
            self._units_before_last_index += qt_length(self._text[self._last_index : index])
        else:
            self._units_before_last_index -= qt_length(self._text[index : self._last_index])
        self._last_index = index
        breaks_before = bisect_right(self._soft_break_indexes, index)
        return self._units_before_last_index + self._added_by_breaks[breaks_before]


def mark_spans(view: QTextEdit | QPlainTextEdit, text: str, spans: Iterable[Span]) -> None:
    """Replaces the view's marks. `text` is the text that the view holds."""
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
