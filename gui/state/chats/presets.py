"""Named sets of a chat's settings: system prompt, stops and sampling."""

from dataclasses import replace

import msgspec

from backend import Settings
from backend.chat.fields import fields_of
from gui.state.chats.chats import Chats
from gui.state.notices import Notice, Notices
from gui.state.preferences.named_items import NamedItems
from gui.state.saving.saver import Saver


class Presets:
    def __init__(self, chats: Chats, saver: Saver, notices: Notices) -> None:
        self._chats = chats
        self._notices = notices
        self.saved = NamedItems("presets", "preset", saver, notices)

    def save_as(self, name: str) -> None:
        self._chats.collect_edits.emit()
        self.saved.put(name, msgspec.to_builtins(self._chats.current.settings))

    def use(self, name: str) -> None:
        self._chats.collect_edits.emit()
        chat = self._chats.current
        before = chat.settings
        preset = msgspec.convert(self.saved.items[name], Settings)

        def undo() -> None:
            """What the user has changed since stays."""
            self._chats.collect_edits.emit()
            old_values = {
                field: getattr(before, field)
                for field, value in fields_of(chat.settings).items()
                if value == getattr(preset, field)
            }
            self._chats.replace_settings(chat, replace(chat.settings, **old_values))

        self._chats.replace_settings(chat, preset)
        self._notices.show_here(Notice("preset", f"This chat now uses “{name}”.", False, "Undo", undo))
