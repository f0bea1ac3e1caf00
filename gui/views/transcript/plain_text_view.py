"""The text of a user's message, which is shown as it was typed."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QSizePolicy

from gui.rendering.long_lines import LONGEST_LINE, next_part
from gui.views.widgets.text_views import TextView

# Measuring is slow, so only the longest lines are measured, and only as far as a column could reach.
_MEASURED_LINES = 20
_MEASURED_CHARACTERS = 300
_SPARE_WIDTH = 4


class PlainTextView(TextView):
    """No wider than its longest line."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(name)
        self._text = ""
        self._written_length = 0
        self.show_text(text)
        self._wanted_width = self._width_of_longest_line(text) + _SPARE_WIDTH
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)

    @property
    def is_drawn(self) -> bool:
        return self._written_length == len(self._text)

    def show_text(self, text: str) -> None:
        self._text = text
        self._erase()
        self.draw()

    def sizeHint(self) -> QSize:
        return QSize(self._wanted_width, self.height())

    def _width_of_longest_line(self, text: str) -> int:
        metrics = self.fontMetrics()
        longest_lines = sorted(text.split("\n"), key=len)[-_MEASURED_LINES:]
        starts = [line[:_MEASURED_CHARACTERS] for line in longest_lines]
        return max(metrics.size(Qt.TextFlag.TextExpandTabs, start).width() for start in starts)

    def _write_more(self) -> None:
        cursor = self._cursor_at_end()
        enough = min(self._written_length + LONGEST_LINE + 1, len(self._text))
        while self._written_length < enough:
            part, self._written_length = next_part(self._text, self._written_length)
            cursor.insertText(part)

    def _erase(self) -> None:
        self.document().clear()
        self._written_length = 0
