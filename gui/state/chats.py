"""The list of chats and the one that is open."""

from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError, Chat, Message, Settings
from backend.chat.fields import last_by_identity
from backend.chat.message import new_id
from backend.stops.lists.reading import keyword_from
from gui.state.notices import Notice, Notices
from gui.state.saver import Saver

UNTITLED = "New chat"
DEFAULT_STOPS = "default_stops"


@last_by_identity
def _with_stops(entries: list[object]) -> Settings:
    return Settings(stops=[keyword_from(entry) for entry in entries])


class Chats(QObject):
    list_changed = Signal()
    opened = Signal()
    branch_changed = Signal()
    settings_changed = Signal()
    collect_edits = Signal()  # asks fields to hand in what is typed, before the settings are used
    draft_edited = Signal()
    draft_replaced = Signal()
    deleting = Signal(Chat)

    def __init__(self, saver: Saver, notices: Notices) -> None:
        super().__init__()
        self._saver, self._notices = saver, notices
        # A chat that is being answered, or is not saved yet, must not be read from the store again.
        self._in_use: WeakValueDictionary[str, Chat] = WeakValueDictionary()
        self.titles = {summary.id: summary.title for summary in saver.store.summaries()}
        self.current = self._blank()
        last = saver.preferences.get("open_chat", "")
        self._show((self._find(last) if last in self.titles else None) or self.current)

    @property
    def default_settings(self) -> Settings:
        return _with_stops(self._saver.preferences.get(DEFAULT_STOPS, ()))

    def new(self) -> None:
        self._show(self._blank())

    def open(self, chat_id: str) -> None:
        if chat_id != self.current.id and (chat := self._find(chat_id)):
            self._show(chat)
        else:
            self.list_changed.emit()

    def rename(self, chat_id: str, title: str) -> None:
        if title.strip() and (chat := self._find(chat_id)):
            chat.title = " ".join(title.split())
            self.record(chat)
        self.list_changed.emit()

    def delete(self, chat_id: str) -> None:
        if chat_id not in self.titles or not (chat := self._find(chat_id)):
            return
        self.collect_edits.emit()
        self.deleting.emit(chat)
        order = {key: place for place, key in enumerate(self.titles)}
        self._forget(chat)
        if chat is self.current:
            up_to_next = list(self.titles)[: order[chat_id] + 1]
            self._show((self._find(up_to_next[-1]) if up_to_next else None) or self._blank())

        def undo() -> None:
            self.add(chat)
            self.titles = dict(sorted(self.titles.items(), key=lambda item: order.get(item[0], -1)))
            self.list_changed.emit()

        text = f"Deleted “{chat.title or UNTITLED}”."
        self._notices.show(Notice(f"deleted {chat.id}", text, action_label="Undo", action=undo))

    def add(self, chat: Chat) -> None:
        """Stores and opens a chat. One that clashes with a different chat here becomes a copy."""
        if chat.id in self.titles:
            if self._find(chat.id) == chat:
                self.open(chat.id)
                return
            chat = replace(chat, id=new_id(), title=f"{chat.title or UNTITLED} (copy)")
        self.record(chat)
        self._saver.flush()
        self._show(chat)

    def change_settings(self, **changes: Any) -> None:
        """Raises `CaesuraError` for a value that cannot be used."""
        settings = replace(self.current.settings, **changes)
        if settings != self.current.settings:
            self.current.settings = settings
            self.record(self.current)
            self.settings_changed.emit()

    def set_draft(self, text: str) -> None:
        if text != self.current.draft:
            self.current.draft = text
            self.record(self.current)
            self.draft_edited.emit()

    def select_branch(self, message: Message) -> None:
        self.current.select(message)
        self.record(self.current)
        self.branch_changed.emit()

    def record(self, chat: Chat, *messages: Message, to_top: bool = False) -> None:
        """Call after any change to a chat. A new chat joins the list at its first change."""
        self._in_use[chat.id] = chat
        self._saver.save(chat, messages)
        if to_top or chat.id not in self.titles:
            self.titles = {chat.id: chat.title} | self.titles
        elif self.titles[chat.id] == chat.title:
            return
        self.titles[chat.id] = chat.title
        self.list_changed.emit()

    def _blank(self) -> Chat:
        return Chat(settings=self.default_settings)

    def _show(self, chat: Chat) -> None:
        self.collect_edits.emit()
        left, self.current = self.current, chat
        if left.id in self.titles and not (
            left.tree or left.draft or left.title or left.settings != self.default_settings
        ):
            self._forget(left)
        self._saver.set_preference("open_chat", chat.id)
        self.opened.emit()

    def _forget(self, chat: Chat) -> None:
        del self.titles[chat.id]
        self._saver.delete(chat)
        self.list_changed.emit()

    def _find(self, chat_id: str) -> Chat | None:
        try:
            chat = self._in_use.get(chat_id) or self._saver.store.load(chat_id)
        except CaesuraError as error:
            self._notices.show(Notice("reading", str(error), is_error=True))
            return None
        if chat:
            self._in_use[chat_id] = chat
        return chat
