"""The list of chats: how much of it has been read from the store, its order and its groups."""

from collections.abc import Collection, Container, Iterator
from datetime import date, datetime
from itertools import islice
from operator import attrgetter

from backend import Chat
from backend.storage.store import ChatSummary
from gui.state.saving.saver import Saver

ListedChat = tuple[str, ChatSummary]  # with the name of its group

_FIRST_READ = 200  # chats
# Each group's name, and the most days since a chat in it was updated. Older chats are grouped by month.
_RECENT_GROUPS = (("Today", 0), ("Yesterday", 1), ("Previous 7 days", 7), ("Previous 30 days", 30))


class ChatList:
    """Holds only the start of the store's list, so that launching takes no longer with many chats."""

    def __init__(self, saver: Saver, in_memory: Container[str], temporary: Collection[str]) -> None:
        """`in_memory` and `temporary` hold ids of chats, and the caller keeps them up to date."""
        self._saver = saver
        self._in_memory = in_memory
        self._temporary = temporary
        self.summaries: dict[str, ChatSummary] = {}  # the start of the list, and the listed chats in memory
        self.read_count = _FIRST_READ  # how many chats the start of the list has, at most
        self._store_version = -1

    def first(self, count: int) -> list[ListedChat]:
        if count > self.read_count:
            self.read_count = 2 * count  # so that scrolling on does not read again at once
            self._read()
        return list(islice(self._in_order(), count))

    def all_ids(self) -> list[str]:
        """Oldest first, without temporary chats."""
        stored = []
        with self._saver.reporting():
            stored = self._saver.store.summaries()
        summaries = {summary.id: summary for summary in stored} | self.summaries
        ids = summaries.keys() - self._temporary
        return sorted(ids, key=lambda chat_id: summaries[chat_id].updated)

    def update(self, chat: Chat) -> bool:
        """Lists the chat as it is now, and gives whether that changed the list."""
        summary = ChatSummary.of(chat)
        if self.summaries.get(chat.id) == summary:
            return False
        self.summaries[chat.id] = summary
        return True

    def remove(self, chats: Collection[Chat]) -> None:
        for chat in chats:
            del self.summaries[chat.id]
        self.read_count = max(1, self.read_count - len(chats))

    def reload(self, force: bool) -> None:
        """Reads the list again if another connection has written to the store, or if forced to."""
        with self._saver.reporting():
            version = self._saver.store.outside_changes()
            if force or version != self._store_version:
                self._store_version = version
                self._read()

    def _read(self) -> None:
        """A chat in memory may be ahead of the store, so its summary stays as it is."""
        with self._saver.reporting():
            stored = self._saver.store.first_listed(self.read_count)
            kept = [summary for summary in self.summaries.values() if summary.id in self._in_memory]
            self.summaries = {summary.id: summary for summary in (*stored, *kept)}

    def _in_order(self) -> Iterator[ListedChat]:
        """Temporary chats, then pinned ones, then the rest; in each group, the latest first."""
        chats = sorted(self.summaries.values(), key=attrgetter("updated"), reverse=True)
        if self._temporary:
            yield from (("Temporary", chat) for chat in chats if chat.id in self._temporary)
            chats = [chat for chat in chats if chat.id not in self._temporary]
        yield from (("Pinned", chat) for chat in chats if chat.pinned)
        today = date.today()
        yield from ((_group_by_date(chat, today), chat) for chat in chats if not chat.pinned)


def _group_by_date(chat: ChatSummary, today: date) -> str:
    day = datetime.fromisoformat(chat.updated).astimezone().date()
    days_ago = (today - day).days
    for name, most_days in _RECENT_GROUPS:
        if days_ago <= most_days:
            return name
    return f"{day:%B %Y}"
