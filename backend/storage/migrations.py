"""The schema, as an append-only list. A store's `user_version` counts the steps it has had."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from backend.errors import CaesuraError
from backend.storage.search import folded


def _create_tables(database: sqlite3.Connection) -> None:
    # `details` is JSON with the fields that no query needs.
    for statement in (
        """CREATE TABLE chats (
            id TEXT PRIMARY KEY,
            title TEXT NOT NULL,
            updated TEXT NOT NULL,
            pinned INTEGER NOT NULL,
            current_id TEXT,
            settings_digest TEXT NOT NULL,
            details TEXT NOT NULL
        )""",
        "CREATE INDEX chats_as_listed ON chats (updated, pinned, id, title)",
        """CREATE TABLE messages (
            position INTEGER PRIMARY KEY,
            chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
            id TEXT NOT NULL,
            is_indexed INTEGER NOT NULL,
            settings_digest TEXT,
            details TEXT NOT NULL,
            text TEXT NOT NULL,
            UNIQUE (chat_id, id)
        )""",
        "CREATE INDEX messages_in_order ON messages (chat_id)",
        "CREATE INDEX messages_not_indexed ON messages (position) WHERE NOT is_indexed",
        # A chat and most of its replies share their settings, which can hold a long stop list.
        """CREATE TABLE settings (
            chat_id TEXT NOT NULL REFERENCES chats (id) ON DELETE CASCADE,
            digest TEXT NOT NULL,
            settings TEXT NOT NULL,
            PRIMARY KEY (chat_id, digest)
        )""",
        "CREATE TABLE preferences (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "CREATE VIRTUAL TABLE search USING fts5 (terms, tokenize = 'ascii', prefix = '3', columnsize = 0)",
        """CREATE TRIGGER forget_deleted AFTER DELETE ON messages
            BEGIN DELETE FROM search WHERE rowid = old.position; END""",
        """CREATE TRIGGER forget_changed AFTER UPDATE ON messages WHEN old.is_indexed
            BEGIN DELETE FROM search WHERE rowid = old.position; END""",
    ):
        database.execute(statement)


def _suit_a_large_library(database: sqlite3.Connection) -> None:
    database.create_function("folded", 1, folded)
    for statement in (
        "ALTER TABLE chats ADD COLUMN folded_title TEXT NOT NULL DEFAULT ''",
        "UPDATE chats SET folded_title = folded(title)",
        "DROP INDEX chats_as_listed",
        "CREATE INDEX chats_as_listed ON chats (pinned, updated, folded_title, id, title)",
        # The index merges a fixed count of pages within a save, so smaller pages make a shorter pause.
        "INSERT INTO search (search, rank) VALUES ('pgsz', 1000)",
    ):
        database.execute(statement)


def _keep_draft_attachments_apart(database: sqlite3.Connection) -> None:
    """A chat's row is rewritten at every save, and the files in its draft can be megabytes."""
    database.execute(
        """CREATE TABLE draft_attachments (
            chat_id TEXT PRIMARY KEY REFERENCES chats (id) ON DELETE CASCADE,
            digest TEXT NOT NULL,
            attachments TEXT NOT NULL
        )"""
    )
    # Not SQLite's JSON functions, which in some releases end a text at a NUL character.
    query = """SELECT id, details FROM chats WHERE instr(details, '"draft_attachments":[{')"""
    for chat_id, stored in database.execute(query).fetchall():
        details = json.loads(stored)
        attachments = json.dumps(details["draft_attachments"])
        details["draft_attachments"] = []
        # No digest equals the empty one, so the next save writes these once more, with theirs.
        database.execute("INSERT INTO draft_attachments VALUES (?, '', ?)", [chat_id, attachments])
        database.execute("UPDATE chats SET details = ? WHERE id = ?", [json.dumps(details), chat_id])


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [
    _create_tables,
    _suit_a_large_library,
    _keep_draft_attachments_apart,
]


class NewerStoreError(CaesuraError):
    pass


@contextmanager
def transaction(database: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    """Inside another one, it is part of that."""
    if database.in_transaction:
        yield
        return
    database.execute(f"BEGIN {kind}")
    with database:
        yield


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection, back_up: Callable[[int], None] = lambda _: None) -> None:
    """`back_up` gets the version that is about to be changed."""
    if (version := _version(database)) > len(MIGRATIONS):
        raise NewerStoreError("Your chats were saved by a newer Caesura; update Caesura to open them.")
    if 0 < version < len(MIGRATIONS):
        back_up(version)
    while _version(database) < len(MIGRATIONS):
        with transaction(database):
            # Read again under the lock: another process may have taken this step meanwhile.
            if (version := _version(database)) < len(MIGRATIONS):
                MIGRATIONS[version](database)
                database.execute(f"PRAGMA user_version = {version + 1}")
