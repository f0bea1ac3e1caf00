"""Named sets of a chat's settings: system prompt, stops and sampling."""

from typing import Any

import msgspec

from backend import Settings
from backend.chat.fields import fields_of
from gui.state.chats import Chats
from gui.state.named_items import NamedItems
from gui.state.notices import Notice, Notices
from gui.state.saver import Saver


class Presets:
    def __init__(self, chats: Chats, saver: Saver, notices: Notices) -> None:
        self._chats, self._notices = chats, notices
        self.saved = NamedItems("presets", "preset", saver, notices)

    def save_as(self, name: str) -> None:
        self._chats.collect_edits.emit()
        self.saved.put(name, msgspec.to_builtins(self._chats.current.settings))

    def use(self, name: str) -> None:
        self._chats.collect_edits.emit()
        chat_id, before = self._chats.current.id, fields_of(self._chats.current.settings)

        def apply(settings: dict[str, Any]) -> None:
            self._chats.open(chat_id)
            self._chats.change_settings(**settings)
            self._chats.settings_replaced.emit()

        apply(fields_of(msgspec.convert(self.saved.items[name], Settings)))
        self._notices.show(
            Notice("preset", f"This chat now uses “{name}”.", False, "Undo", lambda: apply(before))
        )
