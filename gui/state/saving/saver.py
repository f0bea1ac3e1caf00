"""Gets every change into the store soon, and keeps what could not be written until it can."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from backend import CaesuraError, Chat, Message
from backend.storage.database import DamagedStoreError
from backend.storage.store import SAVE_SECONDS, Store
from gui.state.notices import Notice, Notices
from gui.state.preferences.flags import Flag
from gui.state.saving.history import History

_RETRY_SECONDS = 5


class Saver(QObject):
    preference_changed = Signal(str)
    rescue_asked = Signal(list)

    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self.history = History()
        self.preferences = self.store.preferences()
        self._notices = notices
        self._changed: dict[str, tuple[Chat, dict[str, Message], set[str]]] = {}
        self._deleted: set[str] = set()
        self._changed_preferences: set[str] = set()
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.flush)
        if self.history.problem:
            self._show_failure(self.history.problem)

    @property
    def store(self) -> Store:
        return self.history.store

    @property
    def has_unsaved_chats(self) -> bool:
        return bool(self._changed)

    def save(self, chat: Chat, changed: Iterable[Message], removed: Iterable[Message]) -> None:
        """Notes that the chat's own fields changed, and the given messages."""
        if chat.id in self._deleted:  # brought back before it could be deleted
            self._deleted.discard(chat.id)
            changed = chat.tree
        _, to_write, to_remove = self._changed.setdefault(chat.id, (chat, {}, set()))
        for message in changed:
            to_write[message.id] = message
            to_remove.discard(message.id)
        for message in removed:
            to_write.pop(message.id, None)
            to_remove.add(message.id)
        self._flush_soon(SAVE_SECONDS)

    def report(self, error: CaesuraError) -> None:
        """For a failure to read."""
        if isinstance(error, DamagedStoreError) and not self.history.problem:
            QTimer.singleShot(0, self, partial(self._replace_damaged, self.store))
        else:
            self._notices.show(Notice("reading", str(error), is_error=True))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except CaesuraError as error:
            self.report(error)

    def ask_for_rescue(self) -> None:
        self.rescue_asked.emit(list(self._changed))

    def merge_preferences(self) -> None:
        """With those of a store that has just been opened or restored."""
        with suppress(CaesuraError):
            stored = self.store.preferences()
            self._changed_preferences |= self.preferences.keys() - stored.keys()
            self.preferences = stored | self.preferences

    def delete(self, chats: Iterable[Chat]) -> None:
        for chat in chats:
            self._changed.pop(chat.id, None)
            self._deleted.add(chat.id)
        self.flush()

    def set_preference(self, key: str, value: Any) -> None:
        self.preferences[key] = value
        self._changed_preferences.add(key)
        self._flush_soon(SAVE_SECONDS)
        self.preference_changed.emit(key)

    def watch(self, flag: Flag, changed: Callable[[], object]) -> None:
        self.preference_changed.connect(lambda key: key == flag.key and changed())

    def flag(self, flag: Flag) -> bool:
        return bool(self.preferences.get(flag.key, flag.default))

    def flush(self) -> None:
        self._timer.stop()
        failures: list[CaesuraError] = []
        try:
            store = self.history.writable()
        except CaesuraError as error:
            self._show_failure(str(error))
            return

        def attempt(write: Callable[..., None], *arguments: Any) -> bool:
            """One thing that cannot be written must not hold back the others."""
            try:
                write(*arguments)
            except CaesuraError as error:
                failures.append(error)
                return False
            return True

        self._changed = {
            key: (chat, changed, removed)
            for key, (chat, changed, removed) in self._changed.items()
            if not attempt(store.save, chat, changed.values(), removed)
        }
        self._deleted = {chat_id for chat_id in self._deleted if not attempt(store.delete, chat_id)}
        self._changed_preferences = {
            key
            for key in self._changed_preferences
            if not attempt(store.set_preference, key, self.preferences[key])
        }
        if damage := next((error for error in failures if isinstance(error, DamagedStoreError)), None):
            self.report(damage)
        elif failures:
            self._show_failure(str(failures[0]))
        elif not self.has_unsaved_chats:
            self._notices.dismiss("saving")
            self._notices.dismiss("closing")

    def close(self) -> None:
        self._timer.stop()
        self.store.close()

    def _show_failure(self, cause: str) -> None:
        if "saving" not in self._notices.showing:
            text = f"{cause} Your chats stay in this window, and are saved as soon as they can be."
            notice = Notice("saving", text, True, "Save elsewhere…", self.ask_for_rescue)
            self._notices.show(notice)
        self._flush_soon(_RETRY_SECONDS)

    def _replace_damaged(self, store: Store) -> None:
        if store is self.store:
            self.history.replace_damaged()
            self.flush()

    def _flush_soon(self, seconds: float) -> None:
        if not self._timer.isActive():
            self._timer.start(int(seconds * 1000))
