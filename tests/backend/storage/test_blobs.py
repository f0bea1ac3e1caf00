"""Large parts are stored once, and for just as long as something holds them."""

import sqlite3
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from backend import Chat
from backend.chat.editing import fork
from backend.chat.parts import Attachment, Image
from backend.chat.trash import Trash
from backend.storage import backups, blobs
from backend.storage.store import Store
from tests.support.chats import PARTS, chats_with_any_parts

FILE = Attachment("long.txt", "walrus " * 100_000)


def assert_has_just_the_blobs_of(store, chats):
    parts = [part for chat in chats for message in chat.tree for part in message.parts]
    parts += [part for chat in chats for part in (*chat.draft_attachments, *chat.draft_images)]
    images = {part.data for part in parts if isinstance(part, Image)}
    documents = {part.text.encode() for part in parts if isinstance(part, Attachment)}
    stored = [content for (content,) in store._database.execute("SELECT content FROM blobs")]
    assert sorted(stored) == sorted(images | documents)


@given(chats_with_any_parts().filter(lambda chat: chat.tree), st.data())
def test_blobs_follow_edits_deletions_and_undo(chat, data):
    other = fork(chat, data.draw(st.sampled_from(chat.messages)))
    trash = Trash(chat)
    with closing(Store(None)) as store:
        store.save(chat)
        store.save(other)
        assert_has_just_the_blobs_of(store, [chat, other])

        changed = data.draw(st.sampled_from(chat.tree))
        changed.parts = tuple(data.draw(st.lists(PARTS, max_size=3)))
        store.save(chat, [changed])
        assert store.load(other.id) == other
        store.delete(other.id)
        assert_has_just_the_blobs_of(store, [chat])

        deletion = trash.delete(data.draw(st.sampled_from(chat.messages)))
        store.save(chat, deletion.moved_up, [message.id for message in deletion.removed])
        assert_has_just_the_blobs_of(store, [chat])
        store.save(chat, trash.restore(deletion))
        assert store.load(chat.id).messages == chat.messages

        store.delete(chat.id)
        assert_has_just_the_blobs_of(store, [])
        store.save(chat, [])  # as Undo does for a chat
        assert store.load(chat.id) == chat


def test_a_file_in_many_messages_takes_its_room_once_and_leaves_with_the_last(tmp_path):
    path = tmp_path / "chats.db"
    chats = [Chat() for _ in range(5)]
    with closing(Store(path)) as store:
        for number, chat in enumerate(chats):
            chat.add("user", "Read this", (Attachment(f"copy {number}.txt", FILE.text),))
            store.save(chat)
    assert path.stat().st_size < 1.5 * len(FILE.text)

    with closing(Store(path)) as store:
        for chat in chats:
            assert store.load(chat.id) == chat
            store.delete(chat.id)
    assert b"walrus" not in path.read_bytes()


def test_a_backup_keeps_a_blob_that_the_store_has_dropped(tmp_path):
    path = tmp_path / "chats.db"
    chat = Chat()
    chat.add("user", "Read this", (FILE,))
    with closing(Store(path)) as store:
        store.save(chat)
        backups.back_up_if_due(path)
        store.delete(chat.id)
    with closing(Store(backups.backups_of(path)[0], frozen=True)) as backup:
        assert backup.load(chat.id) == chat


def test_sending_a_draft_does_not_write_its_file_again(tmp_path):
    path = tmp_path / "chats.db"
    chat = Chat(draft_attachments=(FILE,))
    with closing(Store(path)) as store:
        store.save(chat)
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        sent = chat.add("user", "Read this", chat.draft_attachments)
        chat.draft_attachments = ()
        store.save(chat, [sent])
        assert (tmp_path / "chats.db-wal").stat().st_size < len(FILE.text) / 4
        assert store.load(chat.id) == chat


def test_a_chat_that_is_opened_and_saved_neither_hashes_nor_writes_its_files(monkeypatch):
    chat = Chat(draft_attachments=(FILE,), draft_images=(Image("a.png", "image/png", b"pixels"),))
    for text in ("One", "Two"):
        chat.add("user", text, (FILE,), chat.draft_images)
    with closing(Store(None)) as store:
        store.save(chat)
        contents_asked_for = []
        monkeypatch.setattr(blobs, "_content_of", contents_asked_for.append)
        opened = store.load(chat.id)
        opened.add("user", "Three", opened.draft_attachments, opened.draft_images)
        store.save(opened)
        assert (contents_asked_for, store.load(chat.id)) == ([], opened)
        assert len(store.blob_digests()) == 2
    first, second, _ = (message.attachments[0].text for message in opened.messages)
    assert first is second
