"""The chats, and the one that is open."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any
from weakref import WeakValueDictionary

from PySide6.QtCore import QObject, QSignalBlocker, Signal

from backend import Chat, Message, Settings
from backend.chat.fields import last_by_identity
from backend.stops.lists.reading import keyword_from
from backend.storage.store import ChatSummary
from gui.state.chats.chat_list import listed
from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver

UNTITLED = "New chat"
DEFAULT_STOPS = "default_stops"
_FIRST_READ = 200


@last_by_identity
def _with_stops(entries: list[object]) -> Settings:
    return Settings(stops=[keyword_from(entry) for entry in entries])


class Chats(QObject):
    list_changed = Signal()
    opened = Signal()
    branch_changed = Signal()
    settings_changed = Signal()
    settings_replaced = Signal()  # by something other than the fields that show them
    collect_edits = Signal()  # asks fields to hand in what is typed, before the settings are used
    draft_edited = Signal()
    draft_replaced = Signal()
    deleting = Signal(object)

    def __init__(self, saver: Saver, notices: Notices) -> None:
        super().__init__()
        self._saver = saver
        self._notices = notices
        # A chat that is being answered, or is not saved yet, must not be read from the store again.
        self._in_use: WeakValueDictionary[str, Chat] = WeakValueDictionary()
        self._temporary: dict[str, Chat] = {}
        # A reply or a file that was on its way to one of these must not bring it back.
        self._deleted: WeakValueDictionary[str, Chat] = WeakValueDictionary()
        self.summaries: dict[str, ChatSummary] = {}  # the start of the list, and every chat in use
        self._store_version = -1
        self._read_count = _FIRST_READ
        self.reload_list()
        self.current = self._blank()
        last = saver.preferences.get("open_chat", "")
        self._show(self.find(last) or self.current)

    @property
    def default_settings(self) -> Settings:
        return _with_stops(self._saver.preferences.get(DEFAULT_STOPS, ()))

    def listed(self, count: int) -> list[tuple[str, ChatSummary]]:
        """The first chats, each with the name of its group. The open one is always among them."""
        if count > self._read_count:
            self._read_count = 2 * count
            self._read_list()
        first = list(islice(listed(self.summaries.values(), set(self._temporary)), count))
        current = self.summaries.get(self.current.id)
        return (
            first if not current or any(chat is current for _, chat in first) else [("Open", current), *first]
        )

    def all_ids(self) -> list[str]:
        """Oldest first, without temporary chats."""
        stored = []
        with self._saver.reporting():
            stored = self._saver.store.summaries()
        every = {summary.id: summary for summary in stored} | self.summaries
        return sorted(every.keys() - self._temporary.keys(), key=lambda chat_id: every[chat_id].updated)

    def is_temporary(self, chat_id: str) -> bool:
        return chat_id in self._temporary

    def reload_list(self, force: bool = False) -> None:
        """Picks up what an import or the command line has written."""
        with self._saver.reporting():
            if (version := self._saver.store.outside_changes()) != self._store_version or force:
                self._store_version = version
                self._read_list()
        self.list_changed.emit()

    def new(self) -> None:
        self._show(self._blank())

    def add(self, chat: Chat, temporary: bool = False) -> None:
        if temporary:
            self._temporary[chat.id] = chat
        self.record(chat)
        self._saver.flush()
        self._show(chat)

    def new_temporary(self) -> None:
        self.add(self._blank(), temporary=True)

    def open(self, chat_id: str) -> None:
        if chat_id != self.current.id and (chat := self.find(chat_id)):
            self._show(chat)
        else:
            self.list_changed.emit()

    def rename(self, chat_id: str, title: str) -> None:
        if not title.strip():
            self._notices.say_why_not("A chat's name cannot be empty.")
        elif chat := self.find(chat_id):
            chat.title = " ".join(title.split())
            self.record(chat)
        self.list_changed.emit()

    def pin(self, chat_ids: Sequence[str], pinned: bool) -> None:
        with self._as_one_change():
            for chat in filter(None, map(self.find, chat_ids)):
                chat.pinned = pinned
                self.record(chat)

    def delete(self, chat_ids: Sequence[str]) -> None:
        chats = [chat for chat_id in chat_ids if (chat := self.find(chat_id)) and chat_id in self.summaries]
        if not chats:
            self._notices.say_why_not("This chat is empty, so there is nothing to delete.")
            return
        self.collect_edits.emit()
        temporary = {chat.id: chat for chat in chats if chat.id in self._temporary}
        for chat in chats:
            self.deleting.emit(chat)
            self._deleted[chat.id] = self._in_use.pop(chat.id)
        self._forget(*chats)
        if self.current.id in chat_ids:
            gone = ChatSummary.of(self.current).updated
            rest = [summary for _, summary in self.listed(self._read_count)]
            nearest = next(
                (summary for summary in rest if summary.updated <= gone), rest[-1] if rest else None
            )
            self._show((self.find(nearest.id) if nearest else None) or self._blank())

        def undo() -> None:
            self._temporary |= temporary
            with self._as_one_change():
                for chat in chats:
                    self._deleted.pop(chat.id, None)
                    self.record(chat)
            self._saver.flush()
            self._show(chats[0])

        what = f"“{chats[0].title or UNTITLED}”" if len(chats) == 1 else f"{len(chats):,} chats"
        self._notices.show(
            Notice(f"deleted {chats[0].id}", f"Deleted {what}.", action_label="Undo", action=undo)
        )

    def change_settings(self, **changes: Any) -> None:
        """Raises `CaesuraError` for a value that cannot be used."""
        self._set_settings(self.current, replace(self.current.settings, **changes))

    def replace_settings(self, chat: Chat, settings: Settings) -> None:
        """For a change that does not come from the fields that show them. The chat need not be open."""
        if self._set_settings(chat, settings) and chat is self.current:
            self.settings_replaced.emit()

    def set_draft(self, text: str) -> None:
        if text != self.current.draft:
            self.current.draft = text
            self.record(self.current)
            self.draft_edited.emit()

    def select_branch(self, message: Message) -> None:
        self.current.select(message)
        self.record(self.current)
        self.branch_changed.emit()

    def record(self, chat: Chat, *changed: Message, removed: Sequence[Message] = ()) -> None:
        """Call after any change to a chat. A new chat joins the list at its first change."""
        if self._deleted.get(chat.id) is chat:
            return
        self._in_use[chat.id] = chat
        if chat.id not in self._temporary:
            self._saver.save(chat, changed, removed)
        if self.summaries.get(chat.id) != (summary := ChatSummary.of(chat)):
            self.summaries[chat.id] = summary
            self.list_changed.emit()

    def find(self, chat_id: str) -> Chat | None:
        with self._saver.reporting():
            if chat_id not in self._in_use and (chat := self._saver.store.load(chat_id)):
                self._in_use[chat_id] = chat
                self.summaries[chat_id] = ChatSummary.of(chat)
        return self._in_use.get(chat_id)

    def in_memory(self) -> dict[str, Chat]:
        return dict(self._in_use)

    def _set_settings(self, chat: Chat, settings: Settings) -> bool:
        """Gives whether that changed them."""
        if settings == chat.settings:
            return False
        chat.settings = settings
        self.record(chat)
        if chat is self.current:
            self.settings_changed.emit()
        return True

    def _read_list(self) -> None:
        with self._saver.reporting():
            stored = self._saver.store.first_listed(self._read_count)
            ours = {key: known for key, known in self.summaries.items() if key in self._in_use}
            self.summaries = {summary.id: summary for summary in stored} | ours

    def _blank(self) -> Chat:
        return Chat(settings=self.default_settings)

    def _show(self, chat: Chat) -> None:
        self.collect_edits.emit()
        left = self.current
        self.current = chat
        self._in_use[chat.id] = chat
        self._notices.enter_chat(chat.id)
        is_untouched = not (left.tree or left.draft or left.draft_attachments or left.title or left.pinned)
        if (
            left is not chat
            and left.id in self.summaries
            and is_untouched
            and left.settings == self.default_settings
        ):
            self._forget(left)
        if chat.id not in self._temporary:
            self._saver.set_preference("open_chat", chat.id)
        self.opened.emit()

    def _forget(self, *chats: Chat) -> None:
        for chat in chats:
            del self.summaries[chat.id]
        self._read_count = max(1, self._read_count - len(chats))
        self._saver.delete([chat for chat in chats if not self._temporary.pop(chat.id, None)])
        self.list_changed.emit()

    @contextmanager
    def _as_one_change(self) -> Iterator[None]:
        with QSignalBlocker(self):
            yield
        self.list_changed.emit()
