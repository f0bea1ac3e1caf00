"""A few daily copies of the store, and the way back from one (docs/saving.md)."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

KEPT = 5
_SECONDS_BETWEEN = 24 * 3600
_MOST_DAYS = 30


def backups_of(store: Path) -> list[Path]:
    """The latest first."""
    return sorted(_folder(store).glob("chats-*.db"), reverse=True)


def back_up_if_due(store: Path) -> None:
    """Raises `sqlite3.DatabaseError` for a damaged store, whose copy must not push a good one out."""
    latest = backups_of(store)
    if latest and abs(time.time() - latest[0].stat().st_mtime) < _SECONDS_BETWEEN:
        return
    with closing(sqlite3.connect(store, timeout=10)) as database:
        if not database.execute("SELECT 1 FROM chats LIMIT 1").fetchone():
            return
    _copy(store, f"chats-{_stamp()}.db")
    for place, backup in enumerate(backups_of(store)):
        if place >= KEPT or (place and time.time() - backup.stat().st_mtime > _MOST_DAYS * 24 * 3600):
            backup.unlink()


def copy_before_upgrade(store: Path, version: int) -> None:
    _copy(store, f"chats-{_stamp()}-format-{version}.db")


def set_aside(store: Path) -> Path:
    """Moves a damaged store, with its log, into a folder of its own. No connection may be open."""
    folder = Path(tempfile.mkdtemp(prefix=f"damaged-{_stamp()}-", dir=store.parent))
    for part in sorted(store.parent.glob(f"{store.name}*"), reverse=True):
        part.rename(folder / part.name)
    return folder


def _copy(store: Path, name: str) -> None:
    folder = _folder(store)
    folder.mkdir(mode=0o700, exist_ok=True)
    for abandoned in folder.glob(".unfinished-*"):
        if time.time() - abandoned.stat().st_mtime > 3600:
            abandoned.unlink()
    if shutil.disk_usage(folder).free < 2 * store.stat().st_size:
        raise OSError("there is no room for a backup")
    handle, temporary = tempfile.mkstemp(dir=folder, prefix=".unfinished-")
    os.close(handle)
    try:
        with (
            closing(sqlite3.connect(store, timeout=10)) as source,
            closing(sqlite3.connect(temporary)) as copy,
        ):
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                damage = sqlite3.DatabaseError(verdict.splitlines()[-1])
                damage.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
                raise damage
        Path(temporary).replace(folder / name)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _folder(store: Path) -> Path:
    return store.parent / "backups"


def _stamp() -> str:
    return f"{datetime.now():%Y-%m-%d-%H%M%S}"
