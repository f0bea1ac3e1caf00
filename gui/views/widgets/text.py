"""Labels, editors and progress bars. Their text is never taken for markup."""

from html import escape

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import (
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QWidget,
)

from gui.rendering.long_lines import as_typed
from gui.views.widgets.layout import styled

_LONGEST_LINE = 2000  # more fits in no label or tooltip, and measuring it would only take time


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
    if len(text) > 2 * _LONGEST_LINE:
        text = f"{text[:_LONGEST_LINE]}…{text[-_LONGEST_LINE:]}"
    return widget.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, width)


def plain_tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{escape(_shortened(text))}</p>" if text else ""


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"


def typed_text(editor: QPlainTextEdit) -> str:
    """Qt's own `toPlainText` would turn no-break spaces into ordinary ones."""
    return as_typed(editor.document().toRawText())


def show_in_editor(editor: QPlainTextEdit, text: str) -> None:
    """Fills an editor without making it report an edit."""
    if not editor.isVisible():
        # Its viewport is not sized yet, and Qt would lay out a window's worth of text to show the cursor.
        editor.viewport().resize(editor.size())
    with QSignalBlocker(editor):
        editor.setPlainText(text)
    editor.moveCursor(QTextCursor.MoveOperation.End)
    editor.viewport().update()


def fit_to_lines(editor: QPlainTextEdit, least: int, most: int, padding: int) -> None:
    """Keeps it as tall as its wrapped text."""

    def fit() -> None:
        lines = 0
        block = editor.document().firstBlock()
        while block.isValid() and lines < most:
            editor.blockBoundingRect(block)  # lays it out; until then it counts as one line
            lines = lines + block.layout().lineCount()
            block = block.next()
        editor.setFixedHeight(
            min(max(least, lines), most) * (editor.fontMetrics().lineSpacing() + 1) + padding
        )

    timer = QTimer(editor, singleShot=True)  # not in the midst of a layout
    timer.timeout.connect(fit)
    editor.document().documentLayout().update.connect(lambda: timer.start())
    editor.textChanged.connect(fit)
    fit()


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


class ElidedLabel(QLabel):
    """One line that gives up its end when there is no room. The tooltip then has all of it."""

    def __init__(self, kind: str = "", text: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, indent=0)
        styled(self, kind)
        self._whole = self._details = ""
        self.setText(text)

    def setText(self, text: str) -> None:
        text = _shortened(text)
        if text != self._whole:
            self._whole = text
            self.updateGeometry()
            self._fit()

    def set_details(self, details: str) -> None:
        """A tooltip of its own, which shows whether or not there is room."""
        self._details = details
        self._fit()

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self._whole) + self._padding() + 2
        return QSize(width, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(24, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _padding(self) -> int:
        return self.contentsMargins().left() + self.contentsMargins().right()

    def _fit(self) -> None:
        shown = self.fontMetrics().elidedText(
            self._whole, Qt.TextElideMode.ElideRight, self.width() - self._padding()
        )
        super().setText(shown)
        self.setToolTip(plain_tooltip(self._details or self._whole * (shown != self._whole)))


class SearchField(QLineEdit):
    escaped = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(placeholderText=name, maxLength=200)
        self.setAccessibleName(name)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            event.accept()  # or the window's shortcut would take it
            if event.type() == QEvent.Type.KeyPress:
                self.escaped.emit()
            return True
        return super().event(event)
