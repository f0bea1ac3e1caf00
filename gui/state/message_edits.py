"""Editing, deleting and branching off the open chat's messages."""

from backend import Message
from backend.chat import editing
from gui.state.chats import Chats
from gui.state.notices import Notice, Notices
from gui.state.replies import Replies


class MessageEdits:
    def __init__(self, chats: Chats, replies: Replies, notices: Notices) -> None:
        self._chats, self._replies, self._notices = chats, replies, notices
        self.in_progress: dict[str, str] = {}  # by message id, so that it outlives the editor on screen

    @property
    def are_possible(self) -> bool:
        """A chat's tree stays as it is while a reply is being added to it."""
        active = self._replies.active
        return active is None or active.chat is not self._chats.current

    def save(self, message: Message, text: str, answer_again: bool) -> None:
        chat = self._chats.current
        self.in_progress.pop(message.id, None)
        self._chats.record(chat, *editing.edit(chat, message, text, keep_later=not answer_again))
        self._chats.branch_changed.emit()
        if answer_again:
            self._replies.answer()

    def delete(self, message: Message) -> None:
        chat = self._chats.current
        deletion = editing.delete(chat, message)
        self._chats.record(chat, *deletion.moved_up, removed=deletion.removed)
        self._chats.branch_changed.emit()

        topic = f"deleted {message.id}"

        def undo() -> None:
            if (active := self._replies.active) and active.chat is chat:
                self._notices.show(
                    Notice(
                        topic, "Undo can go ahead once the reply is done.", False, "Undo", undo, stays=True
                    )
                )
            elif chat.id in self._chats.summaries:
                editing.restore(chat, deletion)
                self._chats.record(chat, *deletion.removed, *deletion.moved_up)
                self._chats.open(chat.id)
                self._chats.branch_changed.emit()

        later = len(deletion.removed) - 1
        text = f"Deleted that version and the {later:,} after it." if later else "Deleted the message."
        self._notices.show(Notice(topic, text, action_label="Undo", action=undo))

    def fork(self, message: Message) -> None:
        chat = self._chats.current
        self._chats.add(editing.fork(chat, message), self._chats.is_temporary(chat.id))
