import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given

from backend import Chat
from backend.chat.parts import Attachment
from backend.storage import backups, checkpoints, migrations
from backend.storage.store import Store
from backend.transcripts.reading import TranscriptReader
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


def test_the_log_reaches_the_file_while_the_store_stays_open(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN", -1)
    with closing(Store(path := tmp_path / "chats.db")) as store:
        store.checkpoint_elsewhere()
        store.save(Chat(title="walrus"))
        store._checkpoints.wait()
        assert b"walrus" in path.read_bytes()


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
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        migrations.migrate(database)
        monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, half_done])
        with pytest.raises(OSError):
            migrations.migrate(database)
        assert database.execute("PRAGMA user_version").fetchone() == (steps,)
        assert database.execute("SELECT * FROM preferences").fetchall() == []


def test_a_migration_backs_up_first_and_files_are_private(tmp_path, monkeypatch):
    path, chat = tmp_path / "home" / "chats.db", Chat()
    with closing(Store(path)) as store:
        store.save(chat)
    monkeypatch.setattr(
        migrations, "MIGRATIONS", [*migrations.MIGRATIONS, lambda db: db.execute("DELETE FROM chats")]
    )
    with closing(Store(path)):
        modes = {part.stat().st_mode & 0o077 for part in [path.parent, *path.parent.rglob("*")]}
    assert modes == {0} or os.name == "nt"
    with closing(sqlite3.connect(backups.backups_of(path)[0])) as backup:
        assert backup.execute("SELECT id FROM chats").fetchall() == [(chat.id,)]


def test_backups_rotate_and_a_damaged_store_pushes_none_out(tmp_path, monkeypatch):
    path, stamps = tmp_path / "chats.db", map(str, range(10, 99))
    monkeypatch.setattr(backups, "_stamp", lambda: next(stamps))
    with closing(Store(path)) as store:
        (chat := Chat()).add("user", "word " * 1500)
        store.save(chat)
    for _ in range(7):
        backups.back_up_if_due(path)
        backups.back_up_if_due(path)
        os.utime(backups.backups_of(path)[0], (time.time() - 90_000,) * 2)
    kept = backups.backups_of(path)
    assert [backup.name for backup in kept] == [f"chats-{day}.db" for day in range(16, 11, -1)]
    path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192)
    with pytest.raises(sqlite3.DatabaseError):
        backups.back_up_if_due(path)
    assert sorted(kept[0].parent.iterdir()) == sorted(kept)


def test_the_first_format_opens_whole(tmp_path):
    fixtures = Path(__file__).parents[1] / "released"
    with closing(Store(Path(shutil.copy(fixtures / "store-1.db", tmp_path)))) as store:
        [chat] = TranscriptReader(fixtures / "export-1.json")
        assert store.load(chat.id) == chat
        assert store._database.execute("SELECT folded_title FROM chats").fetchone() == (chat.title.lower(),)
        assert store.search("capital") and store.preferences()["theme"] == "dark"


@pytest.mark.parametrize("frozen", [False, True])
def test_the_second_format_opens_whole(tmp_path, frozen):
    fixtures = Path(__file__).parents[1] / "released"
    with closing(Store(Path(shutil.copy(fixtures / "store-2.db", tmp_path)), frozen=frozen)) as store:
        [chat] = TranscriptReader(fixtures / "export-1.json")
        assert store.load(chat.id) == chat
        unsent = store.load("unsent")
        assert unsent.draft == "Compare these"
        assert unsent.draft_attachments == (
            Attachment("größe.csv", 'a;€\n\0"🦊"\n'),
            Attachment("b.txt", "two"),
        )
        store.save(unsent)
        assert store.load("unsent") == unsent
        assert store.search("capital") and store.preferences()["theme"] == "dark"


def test_the_files_of_a_draft_are_written_once_and_leave_with_it(tmp_path):
    path = tmp_path / "chats.db"
    log = tmp_path / "chats.db-wal"
    chat = Chat(draft_attachments=(Attachment("long.txt", "walrus " * 100_000),))
    with closing(Store(path)) as store:
        store._database.execute("PRAGMA wal_autocheckpoint = 0")  # so that the log holds all that is written
        store.save(chat)
        written = log.stat().st_size
        for letter in "typing":
            chat.draft += letter
            store.save(chat)
        assert log.stat().st_size - written < written / 4
        chat.draft_attachments += (Attachment("short.txt", "seal"),)
        store.save(chat)
        assert store.load(chat.id) == chat
        chat.draft_attachments = ()
        store.save(chat)
        assert store.load(chat.id) == chat
    assert b"walrus" not in path.read_bytes()


def test_an_older_store_that_cannot_be_upgraded_can_still_be_read(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "released/store-1.db", tmp_path))
    (tmp_path / "backups").touch()
    before = path.read_bytes()
    with refused("could not be opened"):
        Store(path)
    with closing(Store(path, frozen=True)) as store:
        assert store.search("capital")
    assert path.read_bytes() == before
