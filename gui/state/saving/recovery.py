"""Daily backups, and the offer to restore one."""

import asyncio
from datetime import datetime
from functools import partial

from backend.storage.backups import backups_of
from gui.state.chats.chats import Chats
from gui.state.files.imports import Imports
from gui.state.notices import Notice, Notices
from gui.state.saving.saver import Saver
from gui.worker import Worker


class Recovery:
    def __init__(
        self, worker: Worker, chats: Chats, saver: Saver, imports: Imports, notices: Notices
    ) -> None:
        self._worker = worker
        self._chats = chats
        self._saver = saver
        self._imports = imports
        self._notices = notices
        self._history = saver.history
        self._is_backing_up = False
        self._history.replaced.connect(self._carry_over)
        self._offer_to_restore()

    def back_up_if_due(self) -> None:
        def finish(done: asyncio.Future[None]) -> None:
            self._is_backing_up = False
            with self._saver.reporting():
                done.result()

        if not (self._is_backing_up or self._history.problem):
            self._is_backing_up = True
            self._worker.elsewhere(self._history.back_up_if_due).add_done_callback(finish)

    def _carry_over(self) -> None:
        """What is in memory goes into the store that has just been opened."""
        self._saver.merge_preferences()
        for chat in self._chats.in_memory().values():
            if chat.id in self._chats.summaries:
                self._chats.record(chat, *chat.tree)
        self._chats.reload_list(force=True)
        self._offer_to_restore()

    def _offer_to_restore(self) -> None:
        history = self._history
        if not history.lost_its_chats:
            return
        latest = backups_of(history.path)[:1]
        damaged = history.set_aside
        text = (
            f"The chat history was damaged, and has been set aside in {damaged.parent}."
            if damaged
            else "The chat history is missing."
        )
        if latest:
            made = datetime.fromtimestamp(latest[0].stat().st_mtime)
            text += f" The latest backup is from {made:%d %B, %H:%M}."
        # The damaged file is newer than any backup, so whatever can still be read from it comes first.
        restore = partial(self._imports.restore, damaged, latest)
        self._notices.show(
            Notice("history", text, True, "Restore" if latest else "Rescue what can be read", restore)
        )
