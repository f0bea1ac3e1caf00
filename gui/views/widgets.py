"""Small parts that the views share."""

from collections.abc import Callable
from html import escape
from typing import TypeVar

from PySide6.QtCore import QEvent, QRectF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen, QTextCursor
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QBoxLayout,
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gui.theme import theme

W = TypeVar("W", bound=QWidget)
Box = TypeVar("Box", bound=QBoxLayout)
STRETCH = None
Item = QWidget | QLayout | None
Margins = tuple[int, int, int, int]


def styled(widget: W, kind: str) -> W:
    """Gives a widget one of the looks in resources/style.qss."""
    if widget.property("kind") != kind:
        widget.setProperty("kind", kind)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))  # or its padding stays as it was
    return widget


def _filled(layout: Box, items: tuple[Item, ...], spacing: int, margins: Margins) -> Box:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addStretch(1)
    return layout


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins)


def frame(layout: QLayout, kind: str = "") -> QFrame:
    widget = styled(QFrame(), kind)
    widget.setLayout(layout)
    return widget


def centered(content: QWidget, margins: Margins) -> QHBoxLayout:
    """The reading column: about 75 characters wide, or less in a narrow window."""
    content.setMaximumWidth(680)
    layout = row(STRETCH, content, STRETCH, spacing=0, margins=margins)
    layout.setStretchFactor(content, 10_000)
    return layout


def rule() -> QFrame:
    return styled(QFrame(), "rule")


def discard(widget: QWidget) -> None:
    """Takes a widget out of its layout at once. It may be the one whose signal is being handled."""
    widget.hide()
    if (parent := widget.parentWidget()) and (layout := parent.layout()):
        layout.removeWidget(widget)
    widget.deleteLater()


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


class _ThemedIcon:
    """For buttons whose icon follows the theme."""

    _icon = ("", "")

    def set_icon(self, name: str, color: str = "muted") -> None:
        if not self._icon[0]:
            theme().changed.connect(self._paint_icon)
        self._icon = (name, color)
        self._paint_icon()

    def _paint_icon(self) -> None:
        assert isinstance(self, QAbstractButton)
        self.setIcon(theme().icon(*self._icon))


class Button(QPushButton, _ThemedIcon):
    def __init__(
        self, text: str, action: Callable[[], object] | None = None, kind: str = "", icon: str = ""
    ) -> None:
        super().__init__(text)
        styled(self, kind)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if icon:
            self.set_icon(icon)
        if action:
            self.clicked.connect(lambda: action())


class IconButton(QToolButton, _ThemedIcon):
    def __init__(self, icon: str, name: str, action: Callable[[], object], size: int = 28) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.setIconSize(QSize(18, 18) if size > 28 else QSize(16, 16))
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.set_icon(icon)
        self.clicked.connect(lambda: action())


class Switch(QCheckBox):
    """A check box drawn as a sliding switch."""

    def __init__(self, name: str, height: int = 20) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFixedSize(round(height * 1.7) + 4, height + 4)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def hitButton(self, _position: object) -> bool:
        return True

    def paintEvent(self, _event: QPaintEvent) -> None:
        colors, track = theme().colors, QRectF(self.rect()).adjusted(2, 2, -2, -2)
        radius = track.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colors.text), 1.5) if self.hasFocus() else QPen(Qt.PenStyle.NoPen))
            painter.setBrush(QColor(colors.accent if self.isChecked() else colors.border_strong))
            painter.drawRoundedRect(track, radius, radius)
            left = track.right() - track.height() if self.isChecked() else track.left()
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.on_accent))
            painter.drawEllipse(QRectF(left, track.top(), 2 * radius, 2 * radius).adjusted(2, 2, -2, -2))


class Fold(QWidget):
    """A heading that shows and hides what is under it."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self._heading = Button(title, self._toggle, "section", icon="chevron-right")
        self.setLayout(column(self._heading, content))
        content.hide()

    def _toggle(self) -> None:
        self._content.setHidden(not self._content.isHidden())
        self._heading.set_icon("chevron-right" if self._content.isHidden() else "chevron-down")
