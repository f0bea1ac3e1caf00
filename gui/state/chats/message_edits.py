"""Editing, deleting and branching off the open chat's messages."""

from functools import partial
from weakref import WeakValueDictionary

from PySide6.QtCore import QObject, Signal

from backend import Chat, Message
from backend.chat import editing
from backend.chat.trash import Deletion, Trash
from gui.state.chats.chats import Chats
from gui.state.notices import Notice, Notices
from gui.state.replies.replies import Replies


class MessageEdits(QObject):
    ended = Signal()  # an edit is no longer in progress

    def __init__(self, chats: Chats, replies: Replies, notices: Notices) -> None:
        super().__init__()
        self._chats = chats
        self._replies = replies
        self._notices = notices
        self.in_progress: dict[str, str] = {}  # by message id, so that it outlives the editor on screen
        # By chat id. Each lives for as long as a notice offers to undo one of its deletions.
        self._trash: WeakValueDictionary[str, Trash] = WeakValueDictionary()
        chats.deleting.connect(lambda chat: self._drop_edits_of(chat.tree))

    @property
    def are_possible(self) -> bool:
        """A chat's tree stays as it is while a reply is being added to it."""
        return not self._replies.is_writing_in(self._chats.current)

    def end_edit(self, message: Message) -> None:
        if self.in_progress.pop(message.id, None) is not None:
            self.ended.emit()

    def save(self, message: Message, text: str, answer_again: bool) -> None:
        chat = self._chats.current
        self.end_edit(message)
        self._chats.record(chat, *editing.edit(chat, message, text, keep_later=not answer_again))
        self._chats.branch_changed.emit()
        if answer_again:
            self._replies.answer()

    def delete(self, message: Message) -> None:
        chat = self._chats.current
        trash = self._trash.setdefault(chat.id, Trash(chat))
        deletion = trash.delete(message)
        self._drop_edits_of(deletion.removed)
        self._chats.record(chat, *deletion.moved_up, removed=deletion.removed)
        self._chats.branch_changed.emit()
        later = len(deletion.removed) - 1
        text = f"Deleted that version and the {later:,} after it." if later else "Deleted the message."
        undo = partial(self._undo, chat, trash, deletion)
        self._notices.show_here(Notice(_topic_of(deletion), text, False, "Undo", undo))

    def fork(self, message: Message) -> None:
        chat = self._chats.current
        self._chats.add(editing.fork(chat, message), self._chats.is_temporary(chat.id))

    def _undo(self, chat: Chat, trash: Trash, deletion: Deletion, with_versions: bool = False) -> None:
        def offer_again(text: str, label: str, with_versions: bool) -> None:
            undo = partial(self._undo, chat, trash, deletion, with_versions)
            self._notices.show_here(Notice(_topic_of(deletion), text, False, label, undo, stays=True))

        self._chats.open(chat.id)
        if self._chats.current is not chat:
            self._notices.say_why_not("That message's chat has been deleted too.")
            return
        if not self.are_possible:
            offer_again("Undo can go ahead once the reply is done.", "Undo", with_versions)
            return
        versions = trash.versions_around(deletion)
        if versions and not with_versions:
            offer_again("That message is part of a version that has been deleted too.", "Restore both", True)
            return
        for each in [*versions, deletion]:
            self._notices.dismiss(_topic_of(each))
            self._chats.record(chat, *trash.restore(each))
        self._chats.branch_changed.emit()

    def _drop_edits_of(self, messages: list[Message]) -> None:
        for message in messages:
            self.end_edit(message)


def _topic_of(deletion: Deletion) -> str:
    return f"deleted {deletion.removed[0].id}"
