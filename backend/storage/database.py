"""Opens the SQLite file, and words its failures."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from backend.errors import CaesuraError, brief
from backend.files import data_folder
from backend.storage.backups import copy_before_upgrade
from backend.storage.migrations import MIGRATIONS, migrate

_WAYS_OUT = {
    "opened": "check that its folder can be written to and that its disk has room",
    "read": "open the window, which offers a backup, or import one from the backups folder",
    "written": "check that its disk has room and can be written to, or save the chat elsewhere",
}


class DamagedStoreError(CaesuraError):
    pass


def default_path() -> Path:
    return data_folder() / "chats.db"


def connect(path: Path | None, patience: float, frozen: bool) -> sqlite3.Connection:
    """`patience` is the seconds to wait for another writer. `frozen` can read in a read-only folder."""
    if path and frozen:
        database = sqlite3.connect(
            f"{path.absolute().as_uri()}?immutable=1&mode=ro", uri=True, isolation_level=None
        )
        if database.execute("PRAGMA user_version").fetchone()[0] == len(MIGRATIONS):
            return database
        with closing(database):  # it cannot be upgraded where it lies
            database.backup(copy := sqlite3.connect(":memory:", isolation_level=None))
        migrate(copy)
        return copy
    if path and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # SQLite gives its other files the same mode
    database = sqlite3.connect(path or ":memory:", isolation_level=None, timeout=patience)
    try:
        migrate(database, lambda version: copy_before_upgrade(path, version) if path else None)
        for setting in (
            "journal_mode = WAL",
            "synchronous = NORMAL",
            "foreign_keys = ON",
            "secure_delete = ON",
        ):
            database.execute(f"PRAGMA {setting}")
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def explaining(path: Path | None, action: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, ValueError, KeyError, msgspec.MsgspecError) as error:
        is_damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in (
            sqlite3.SQLITE_CORRUPT,
            sqlite3.SQLITE_NOTADB,
        )
        way_out = _WAYS_OUT["read" if is_damaged else action]
        raise (DamagedStoreError if is_damaged else CaesuraError)(
            f"The chat history in {path} could not be {action} ({brief(error)}); {way_out}."
        ) from error
