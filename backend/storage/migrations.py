"""The schema, as an append-only list. A store's `user_version` counts the steps it has had."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from backend.errors import CaesuraError


def _create_tables(database: sqlite3.Connection) -> None:
    database.execute(
        """CREATE TABLE chats (
            id TEXT PRIMARY KEY,
            title TEXT NOT NULL,
            created TEXT NOT NULL,
            updated TEXT NOT NULL,
            settings_digest TEXT NOT NULL,
            draft TEXT NOT NULL,
            current_id TEXT
        )"""
    )
    database.execute(
        """CREATE TABLE messages (
            position INTEGER PRIMARY KEY,
            chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
            id TEXT NOT NULL,
            parent_id TEXT,
            role TEXT NOT NULL,
            text TEXT NOT NULL,
            reasoning TEXT NOT NULL,
            created TEXT NOT NULL,
            model TEXT,
            settings_digest TEXT,
            raw INTEGER NOT NULL,
            ending TEXT,
            UNIQUE (chat_id, id)
        )"""
    )
    # A chat and most of its replies share their settings, which can hold a long stop list.
    database.execute(
        """CREATE TABLE settings (
            chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
            digest TEXT NOT NULL,
            settings TEXT NOT NULL,
            PRIMARY KEY (chat_id, digest)
        )"""
    )
    database.execute("CREATE TABLE preferences (key TEXT PRIMARY KEY, value TEXT NOT NULL)")


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_create_tables]


class NewerStoreError(CaesuraError):
    pass


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection) -> None:
    if _version(database) > len(MIGRATIONS):
        raise NewerStoreError("Your chats were saved by a newer Caesura; update Caesura to open them.")
    while _version(database) < len(MIGRATIONS):
        with transaction(database):
            # Read again under the lock: another process may have taken this step meanwhile.
            if (version := _version(database)) < len(MIGRATIONS):
                MIGRATIONS[version](database)
                database.execute(f"PRAGMA user_version = {version + 1}")
