"""What the user keeps in the open chat's context for good: pinned messages, and the note."""

from backend import Message
from gui.state.chats.chats import Chats


class Pins:
    def __init__(self, chats: Chats) -> None:
        self._chats = chats

    def has(self, message: Message) -> bool:
        return message.id in self._chats.current.pinned_ids

    def toggle(self, message: Message) -> None:
        chat = self._chats.current
        others = tuple(pinned_id for pinned_id in chat.pinned_ids if pinned_id != message.id)
        chat.pinned_ids = others if self.has(message) else (*others, message.id)
        self._chats.record_kept(chat)

    def set_note(self, text: str) -> None:
        chat = self._chats.current
        if text != chat.note:
            chat.note = text
            self._chats.record_kept(chat)
