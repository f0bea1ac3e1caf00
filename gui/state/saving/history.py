"""Keeps a store open: it stands in for one that cannot be opened, and replaces one that is damaged."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from backend import CaesuraError
from backend.errors import brief
from backend.storage import backups
from backend.storage.database import DamagedStoreError, default_path, explaining
from backend.storage.store import Store

_PATIENCE_SECONDS = 1


class History(QObject):
    replaced = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.path = default_path()
        self.store = Store(None)
        self.problem = ""  # while there is one, `store` is only a stand-in to read from
        self.set_aside: Path | None = None
        self.lost_its_chats = False
        self._open()
        if self.problem:
            with suppress(CaesuraError):
                (readable := Store(self.path, frozen=True)).summaries()
                self.store = readable

    def writable(self) -> Store:
        """Raises `CaesuraError` for as long as the real store cannot be opened."""
        if self.problem:
            self._open()
            if self.problem:
                raise CaesuraError(self.problem)
            self.replaced.emit()
        return self.store

    def replace_damaged(self) -> None:
        if not self.problem:
            self.store.abandon()
            self.store = Store(None)
            self._open(is_damaged=True)
            self.replaced.emit()

    def back_up_if_due(self) -> None:
        """Safe on any thread. It also checks every page, so it may raise `DamagedStoreError`."""
        try:
            backups.back_up_if_due(self.path)
        except OSError as error:
            raise CaesuraError(
                f"Today's backup could not be made ({brief(error)}); free some disk space."
            ) from error
        except sqlite3.Error:
            with explaining(self.path, "read"):
                raise

    def _open(self, is_damaged: bool = False) -> None:
        try:
            with explaining(self.path, "opened"):
                if is_damaged:
                    self.set_aside = backups.set_aside(self.path) / self.path.name
                is_new = not (self.path.exists() and self.path.stat().st_size)
            store = Store(self.path, _PATIENCE_SECONDS)
            try:
                store.preferences()
            except CaesuraError:
                store.abandon()
                raise
        except CaesuraError as error:
            self.problem = str(error)
            if isinstance(error, DamagedStoreError) and not is_damaged:
                self._open(is_damaged=True)
        else:
            self.store.close()
            store.checkpoint_elsewhere()
            self.store = store
            self.problem = ""
            self.lost_its_chats = is_damaged or (is_new and bool(backups.backups_of(self.path)))
