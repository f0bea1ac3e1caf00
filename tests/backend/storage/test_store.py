import sqlite3
from contextlib import closing

import pytest
from hypothesis import given

from backend import Chat
from backend.storage import migrations
from backend.storage.store import Store
from tests.support.chats import chats
from tests.support.errors import refused


@given(chats())
def test_a_chat_comes_back_whole(chat):
    with closing(Store(None)) as store:
        store.save(chat)
        assert store.load(chat.id) == chat


def test_remove_the_last_message_add_one_and_reopen(tmp_path):
    chat = Chat()
    with closing(Store(tmp_path / "chats.db")) as store:
        chat.add("user", "one")
        removed = chat.add("assistant", "two")
        store.save(chat)
        chat.rewind(chat.tree.pop())
        store.save(chat, [chat.add("assistant", "three")], [removed.id])
    with closing(Store(tmp_path / "chats.db")) as store:
        assert store.load(chat.id) == chat


def test_the_latest_chat_is_listed_first_and_deleting_leaves_nothing(tmp_path):
    old, new = Chat(), Chat()
    old.add("user", "old")
    new.add("user", "new")
    new.updated = old.updated.replace(year=3000)
    with closing(Store(tmp_path / "chats.db")) as store:
        store.save(new)
        store.save(old)
        assert [summary.title for summary in store.summaries()] == ["new", "old"]
        store.delete(new.id)
    with closing(sqlite3.connect(tmp_path / "chats.db")) as database:
        assert database.execute("SELECT text FROM messages").fetchall() == [("old",)]


def test_a_newer_or_damaged_store_is_refused_untouched(tmp_path):
    newer, damaged = tmp_path / "newer.db", tmp_path / "damaged.db"
    with closing(sqlite3.connect(newer)) as database:
        database.execute("PRAGMA user_version = 99")
    damaged.write_bytes(b"not a database" * 100)
    for path, cause in ((newer, "newer Caesura"), (damaged, "could not be opened")):
        before = path.read_bytes()
        with refused(cause):
            Store(path)
        assert path.read_bytes() == before


def test_a_failed_migration_changes_nothing(monkeypatch):
    def half_done(database):
        database.execute("DROP TABLE preferences")
        raise OSError

    steps = len(migrations.MIGRATIONS)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, half_done])
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        with pytest.raises(OSError):
            migrations.migrate(database)
        assert database.execute("PRAGMA user_version").fetchone() == (steps,)
        assert database.execute("SELECT * FROM preferences").fetchall() == []
