"""Filling and showing menus."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget


def add_action(
    menu: QMenu,
    text: str,
    run: Callable[[], object] | None = None,
    keys: str | QKeySequence.StandardKey = "",
    *,
    enabled: bool = True,
) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    if not enabled:
        action.setEnabled(False)
    if run:
        action.triggered.connect(lambda: run())  # the lambda drops Qt's `checked` argument
    return action


def one_time_menu(parent: QWidget) -> QMenu:
    """An empty menu that is deleted when it closes."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def show_menu(menu: QMenu, under: QWidget) -> None:
    menu.popup(under.mapToGlobal(under.rect().bottomLeft()))
    # An open menu takes the pointer's events. The button would never hear that it has left, and stay lit.
    under.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)
    under.update()


def literal(text: str) -> str:
    """Escapes text for a menu item or a button, where & would mark a shortcut."""
    return text.replace("&", "&&")
