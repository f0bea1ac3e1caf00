"""Buttons and switches."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QColor, QKeySequence, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QButtonGroup,
    QCheckBox,
    QFrame,
    QMenu,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from gui.state.preferences.flags import Flag
from gui.state.saving.saver import Saver
from gui.theme import theme
from gui.views.widgets.layout import column, row, styled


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


class CopyButton(IconButton):
    def __init__(self, name: str, text: Callable[[], str], size: int = 28) -> None:
        super().__init__("content-copy", name, lambda: self._copy(text()), size)

    def _copy(self, text: str) -> None:
        QApplication.clipboard().setText(text)
        self.set_icon("check")
        QTimer.singleShot(1500, self, lambda: self.set_icon("content-copy"))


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
        colors = theme().colors
        track = QRectF(self.rect()).adjusted(2, 2, -2, -2)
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

    opened = Signal()

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self._heading = Button(title, self._toggle, "section", icon="chevron-right")
        self.setLayout(column(self._heading, content))
        content.hide()

    @property
    def is_open(self) -> bool:
        return not self._content.isHidden()

    def _toggle(self) -> None:
        self._content.setHidden(self.is_open)
        self._heading.set_icon("chevron-down" if self.is_open else "chevron-right")
        if self.is_open:
            self.opened.emit()


class Toggle(QToolButton):
    def __init__(self, caption: str, name: str, tip: str) -> None:
        super().__init__()
        styled(self, "option")
        self.setText(caption)
        self.setCheckable(True)
        self.setAccessibleName(name)
        self.setToolTip(tip)
        self.setFixedSize(max(20, self.fontMetrics().horizontalAdvance(caption) + 6), 24)


class MenuButton(Button):
    def __init__(self, text: str, menu: QMenu) -> None:
        super().__init__(text, kind="flat", icon="chevron-down")
        self.setLayoutDirection(Qt.LayoutDirection.RightToLeft)  # puts the icon after the text
        self.clicked.connect(lambda: show_menu(menu, self))


class Segments(QFrame):
    """One of a few choices, all in sight."""

    def __init__(self, choices: Sequence[str], choose: Callable[[str], object]) -> None:
        super().__init__()
        styled(self, "segments")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._buttons = {
            choice: Button(choice.capitalize(), partial(choose, choice), "segment") for choice in choices
        }
        group = QButtonGroup(self)
        for button in self._buttons.values():
            button.setCheckable(True)
            group.addButton(button)
        self.setLayout(row(*self._buttons.values(), spacing=2, margins=(2, 2, 2, 2)))

    def select(self, choice: str) -> None:
        self._buttons[choice].setChecked(True)


def preference_switch(saver: Saver, flag: Flag, name: str, height: int = 20) -> Switch:
    switch = Switch(name, height)
    switch.setChecked(saver.flag(flag))
    switch.clicked.connect(lambda on: saver.set_preference(flag.key, on))
    return switch


def show_menu(menu: QMenu, under: QWidget) -> None:
    menu.popup(under.mapToGlobal(under.rect().bottomLeft()))


def add_action(
    menu: QMenu, text: str, run: Callable[[], object] | None = None, keys: str | QKeySequence.StandardKey = ""
) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    if run:
        action.triggered.connect(lambda: run())
    return action
