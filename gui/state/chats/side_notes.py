"""What the window remembers about a chat that is no part of it, such as a schema that is half typed."""

from typing import Any

from backend import Chat
from gui.state.chats.chats import Chats
from gui.state.preferences.preferences import Preferences

_MOST_CHATS_SAVED = 50


class SideNotes:
    """One value of plain data for each chat. Those that changed last outlast a restart, as a preference."""

    def __init__(self, key: str, chats: Chats, preferences: Preferences) -> None:
        self._key = key
        self._chats = chats
        self._preferences = preferences
        self._in_memory: dict[str, Any] = {}  # by chat id; also those of temporary and deleted chats
        chats.deleting.connect(self._keep_only_in_memory)

    def get(self, chat: Chat, default: Any) -> Any:
        return self._in_memory.get(chat.id, self._saved.get(chat.id, default))

    def set(self, chat: Chat, value: Any) -> None:
        self._in_memory[chat.id] = value
        if not self._chats.is_temporary(chat.id):
            self._save(chat, value)

    @property
    def _saved(self) -> dict[str, Any]:
        saved: dict[str, Any] = self._preferences.get(self._key, {})
        return saved

    def _save(self, chat: Chat, value: Any) -> None:
        """An empty value removes the chat's note."""
        notes = [(chat_id, note) for chat_id, note in self._saved.items() if chat_id != chat.id]
        if value:
            notes.append((chat.id, value))
        saved = dict(notes[-_MOST_CHATS_SAVED:])
        if saved != self._saved:
            self._preferences.set(self._key, saved)

    def _keep_only_in_memory(self, deleted: Chat) -> None:
        """From there the note comes back if the deletion is undone."""
        if deleted.id in self._saved:
            self._in_memory[deleted.id] = self._saved[deleted.id]
            self._save(deleted, None)
