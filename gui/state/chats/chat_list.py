"""The order and the groups in which chats are listed."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from operator import attrgetter

from backend.storage.store import ChatSummary

_RECENT_GROUPS = ((0, "Today"), (1, "Yesterday"), (7, "Previous 7 days"), (30, "Previous 30 days"))


def listed(summaries: Iterable[ChatSummary], temporary: set[str]) -> Iterator[tuple[str, ChatSummary]]:
    """Each chat with the name of its group."""
    latest_first = sorted(summaries, key=attrgetter("updated"), reverse=True)
    today = date.today()
    if temporary:
        yield from (("Temporary", chat) for chat in latest_first if chat.id in temporary)
        latest_first = [chat for chat in latest_first if chat.id not in temporary]
    yield from (("Pinned", chat) for chat in filter(attrgetter("pinned"), latest_first))
    yield from ((_group(chat, today), chat) for chat in latest_first if not chat.pinned)


def _group(chat: ChatSummary, today: date) -> str:
    day = datetime.fromisoformat(chat.updated).astimezone().date()
    return next((name for days, name in _RECENT_GROUPS if (today - day).days <= days), f"{day:%B %Y}")
