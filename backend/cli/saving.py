"""Keeps a chat in the terminal saved in the window's store."""

import time

from backend.chat.chat import Chat
from backend.cli.notes import note
from backend.errors import CaesuraError
from backend.storage.store import SAVE_SECONDS, Store


class ChatSaver:
    """A failed write is reported once and tried again later; the chat goes on."""

    def __init__(self, store: Store, conversation: Chat) -> None:
        self._store = store
        self._chat = conversation
        self._due = 0.0
        self._saved_messages = 0
        self._failing = False

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        self._due = time.monotonic() + SAVE_SECONDS
        # The last message that was saved may have grown since, so it is written again.
        first_changed = max(0, self._saved_messages - 1)
        recent = self._chat.tree[first_changed:]
        try:
            self._store.save(self._chat, recent, only_messages=True)
        except CaesuraError as error:
            if not self._failing:
                note(str(error))
            self._failing = True
        else:
            self._saved_messages = len(self._chat.tree)
            self._failing = False
