"""What starting a reply changes in a chat, kept to go back to if the model refuses."""

from dataclasses import dataclass
from datetime import datetime

from backend import Chat, Finished, Message, Settings


@dataclass(frozen=True)
class _ContinuedReply:
    """A reply that is being continued, with the values that this overwrites."""

    message: Message
    model: str | None
    settings: Settings | None
    ending: Finished | None

    def restore(self) -> None:
        self.message.model = self.model
        self.message.settings = self.settings
        self.message.ending = self.ending


@dataclass(frozen=True)
class RestorePoint:
    """Not a copy of the chat: its messages must stay the same objects, since views and Undo refer to them."""

    message_count: int
    current_id: str | None
    had_title: bool
    updated: datetime
    continued: _ContinuedReply | None

    @classmethod
    def of(cls, chat: Chat, continued: Message | None = None) -> "RestorePoint":
        reply = None
        if continued:
            reply = _ContinuedReply(continued, continued.model, continued.settings, continued.ending)
        return cls(len(chat.tree), chat.current_id, bool(chat.title), chat.updated, reply)

    def messages_added_to(self, chat: Chat) -> list[Message]:
        return chat.tree[self.message_count :]

    def restore(self, chat: Chat) -> None:
        del chat.tree[self.message_count :]
        chat.current_id = self.current_id
        chat.updated = self.updated
        if not self.had_title:
            chat.title = ""  # a chat is not named after a refused message
        if self.continued:
            self.continued.restore()
