"""First words that are given to one reply, in place of the chat's."""

from PySide6.QtCore import QObject, Signal

from backend import Chat, Message
from backend.chat.settings import MAX_START_LENGTH
from gui.state.chats.chats import Chats
from gui.state.chats.side_notes import SideNotes
from gui.state.models.model import ModelState
from gui.state.preferences.preferences import Preferences

_MOST_REPLIES_REMEMBERED = 200  # in each chat


class ReplyStarts(QObject):
    replaced = Signal()  # the open chat's `typed` start, by something other than its box

    def __init__(self, chats: Chats, model: ModelState, preferences: Preferences) -> None:
        super().__init__()
        self._chats = chats
        self._model = model
        self._typed = SideNotes("typed_starts", chats, preferences)
        # A reply records its start, but not whether that was the chat's. Retry has to know.
        self._replies_with_own = SideNotes("replies_with_own_start", chats, preferences)

    @property
    def typed(self) -> str:
        """For the open chat's next reply."""
        return str(self._typed.get(self._chats.current, ""))

    @property
    def can_apply(self) -> bool:
        return not self._model.is_on_server

    def set_typed(self, text: str) -> None:
        self._typed.set(self._chats.current, text[:MAX_START_LENGTH])

    def take_typed(self, chat: Chat) -> str:
        """Uses it up, unless the model cannot be given one."""
        start = str(self._typed.get(chat, "")) if self.can_apply else ""
        if start:
            self._replace_typed(chat, "")
        return start

    def give_back(self, chat: Chat, start: str) -> None:
        """For a reply that was refused. A start that has been typed since stays."""
        if start and not self._typed.get(chat, ""):
            self._replace_typed(chat, start)

    def note_own(self, chat: Chat, reply: Message) -> None:
        reply_ids = [*self._replies_with_own.get(chat, []), reply.id]
        self._replies_with_own.set(chat, reply_ids[-_MOST_REPLIES_REMEMBERED:])

    def own_start_of(self, chat: Chat, reply: Message) -> str:
        """Empty if the reply began as the chat's settings had it."""
        has_its_own = reply.id in self._replies_with_own.get(chat, [])
        return reply.settings.start_with if has_its_own and reply.settings else ""

    def _replace_typed(self, chat: Chat, text: str) -> None:
        self._typed.set(chat, text)
        if chat is self._chats.current:
            self.replaced.emit()
