"""Search in all chats, and find in the open one."""

import re
from itertools import islice

from PySide6.QtCore import QObject, Signal

from backend import Message
from backend.storage.search import Hit, folded, spans_of
from gui.state.chats.chats import Chats
from gui.state.saving.saver import Saver

_MOST_MATCHES = 10_000
_MARKUP = re.compile(r"\*\*|~~|`|\\(?=[_*#])|\[(?=[^\[\]\n]*\]\(http)|\]\(http[^()\s]*\)")


def _as_shown(message: Message) -> str:
    """Near enough to the rendered text to count matches by, without rendering every message."""
    return _MARKUP.sub("", message.text) if message.role == "assistant" else message.text


def _count(wanted: str, message: Message) -> int:
    return folded(_as_shown(message)).count(folded(wanted)) if folded(wanted) else 0


class Search(QObject):
    """`wanted` is marked wherever it shows, and `match` is the one in sight: a message, and which in it."""

    marks_changed = Signal()
    jumped = Signal()

    def __init__(self, chats: Chats, saver: Saver) -> None:
        super().__init__()
        self._chats = chats
        self._saver = saver
        self.wanted = ""
        self.matches: list[tuple[Message, int]] = []
        self.place = 0
        chats.opened.connect(lambda: self.find(""))

    @property
    def match(self) -> tuple[Message, int] | None:
        return self.matches[self.place] if self.matches else None

    def everywhere(self, query: str) -> list[Hit]:
        self._saver.flush()
        with self._saver.reporting():
            return self._saver.store.search(query)
        return []

    def open(self, result: Hit, query: str) -> None:
        self._chats.open(result.chat_id)
        chat = self._chats.current
        if message := next((other for other in chat.tree if other.id == result.message_id), None):
            if not any(other is message for other in chat.messages):
                self._chats.select_branch(message)
            self.wanted = query.strip() if spans_of(query.strip(), message.text, 1) else query.split()[0]
            self.matches = [(message, 0)]
            self.place = 0
            self._show()

    def find(self, wanted: str, jump: bool = True) -> None:
        """Starts at the latest match."""
        if not (wanted or self.wanted):
            return
        messages = reversed(self._chats.current.messages) if wanted else ()
        found = ((m, n) for m in messages for n in reversed(range(_count(wanted, m))))
        self.wanted = wanted
        self.matches = list(islice(found, _MOST_MATCHES))[::-1]
        self.place = len(self.matches) - 1
        self._show(jump)

    def step(self, by: int) -> None:
        if self.matches:
            self.place = (self.place + by) % len(self.matches)
            self._show()

    def _show(self, jump: bool = True) -> None:
        self.marks_changed.emit()
        if self.matches and jump:
            self.jumped.emit()
