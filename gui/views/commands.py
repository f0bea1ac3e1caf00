"""The window's menus and shortcuts."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from backend import Message
from gui.state import preferences
from gui.state.app import AppState
from gui.theme import MODES, theme
from gui.views.file_dialogs import ask_to_open, ask_to_save
from gui.views.message import copy_message
from gui.views.model_picker import ModelPicker

_KEYS = QKeySequence.StandardKey


class Commands:
    def __init__(self, window: QMainWindow, state: AppState) -> None:
        self._state = state
        menus = window.menuBar()
        file, chat, view = menus.addMenu("&File"), menus.addMenu("&Chat"), menus.addMenu("&View")
        self.new_chat = _add(file, "&New chat", _KEYS.New, state.chats.new)
        _add(file, "&Open transcript…", _KEYS.Open, partial(ask_to_open, state, window))
        self.save_markdown = _add(
            file, "Save as &Markdown…", _KEYS.Save, partial(ask_to_save, state, window, "md")
        )
        self.save_json = _add(
            file, "Save as &JSON…", "Ctrl+Shift+S", partial(ask_to_save, state, window, "json")
        )
        file.addSeparator()
        _add(file, "&Quit", "Ctrl+Q", window.close)
        self.choose_model = _add(
            chat, "Choose a &model…", "Ctrl+L", lambda: ModelPicker(state.model, window).open()
        )
        self.add_keyword = _add(chat, "Add a stop &keyword", "Ctrl+K")
        self.write = _add(chat, "&Write a message", "Ctrl+I")
        chat.addSeparator()
        _add(chat, "&Stop the reply", "Esc", state.replies.stop)
        _add(chat, "Re&try the last reply", "Ctrl+R", partial(self._with_last_reply, state.replies.retry))
        _add(chat, "Co&ntinue the last reply", "Ctrl+G", state.replies.resume)
        _add(chat, "&Copy the last reply", "Ctrl+Shift+C", partial(self._with_last_reply, copy_message))
        _add(chat, "&Undo delete", "Ctrl+Shift+T", state.notices.undo)
        chat.addSeparator()
        self._add_switch(chat, "&Read ahead while I type", "", preferences.READ_AHEAD)
        self.show_chats = self._add_switch(view, "&Chats", "Ctrl+B", preferences.SHOW_CHATS)
        self.show_controls = self._add_switch(view, "C&ontrols", "Ctrl+J", preferences.SHOW_CONTROLS)
        view.addSeparator()
        self._add_themes(view)

    def _with_last_reply(self, act: Callable[[Message], None]) -> None:
        messages = self._state.chats.current.messages
        if messages and messages[-1].role == "assistant":
            act(messages[-1])

    def _add_switch(self, menu: QMenu, text: str, keys: str, flag: preferences.Flag) -> QAction:
        action = _add(menu, text, keys)
        action.setCheckable(True)
        action.setChecked(self._state.saver.flag(flag))
        action.triggered.connect(lambda: self._state.saver.set_preference(flag.key, action.isChecked()))
        return action

    def _add_themes(self, menu: QMenu) -> None:
        group = QActionGroup(menu)
        for mode in MODES:
            action = group.addAction(_add(menu, f"&{mode.title()} theme", "", partial(self._set_theme, mode)))
            action.setCheckable(True)
            action.setChecked(mode == theme().mode)

    def _set_theme(self, mode: str) -> None:
        theme().set_mode(mode)
        self._state.saver.set_preference("theme", mode)


def _add(
    menu: QMenu, text: str, keys: str | QKeySequence.StandardKey, run: Callable[[], object] | None = None
) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    if run:
        action.triggered.connect(lambda: run())
    return action
