"""Reads and writes chats."""

import gc
import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from backend.chat.chat import Chat
from backend.chat.editing import parents_first
from backend.chat.fields import fields_of, last_by_identity
from backend.chat.message import Attachment, Message
from backend.chat.settings import Settings
from backend.files import well_formed
from backend.storage import search
from backend.storage.checkpoints import Checkpoints
from backend.storage.database import connect, default_path, explaining
from backend.storage.migrations import transaction

# How often a reply in progress is written.
SAVE_SECONDS = 0.5
_INDEXED_AT_ONCE = 10_000  # characters; a longer message would stall the window, so it waits for `close`
_HOLDS_DELETED_TERMS = "search_holds_deleted_terms"


class ChatSummary(NamedTuple):
    id: str
    title: str
    updated: str  # ISO 8601 in UTC, so that text order is time order
    pinned: bool

    @classmethod
    def of(cls, chat: Chat) -> Self:
        return cls(chat.id, chat.title, _sortable(chat.updated), chat.pinned)


class Store:
    """Use it from one thread. Without a path, it lives in memory."""

    def __init__(self, path: Path | None, patience: float = 10, frozen: bool = False) -> None:
        self.path = path
        self._checkpoints: Checkpoints | None = None
        with explaining(path, "opened"):
            self._database = connect(path, patience, frozen)

    @classmethod
    def open_default(cls) -> Self:
        return cls(default_path())

    def checkpoint_elsewhere(self) -> None:
        """For the window's connection, whose saves must not wait for the disk."""
        if self.path:
            self._checkpoints = Checkpoints(self.path)
            self._database.execute("PRAGMA wal_autocheckpoint = 20000")  # pages, in case those keep failing

    def close(self) -> None:
        """The index only marks a deleted message's words as gone, so this is where they leave the file."""
        with suppress(sqlite3.Error):
            if self._database.total_changes:
                self._tidy_index()
        self.abandon()

    def abandon(self) -> None:
        """Closes a damaged store without tidying it."""
        if self._checkpoints:
            self._checkpoints.wait()
        self._database.close()

    def summaries(self) -> list[ChatSummary]:
        """The chat written to last comes first."""
        with self._reading():
            rows = self._database.execute(
                "SELECT id, title, updated, pinned FROM chats ORDER BY updated DESC"
            )
            return list(map(ChatSummary._make, rows))

    def first_listed(self, count: int) -> list[ChatSummary]:
        """Pinned chats, then the latest. It costs the same however many there are."""
        with self._reading():
            query = "SELECT id, title, updated, pinned FROM chats ORDER BY pinned DESC, updated DESC LIMIT ?"
            return list(map(ChatSummary._make, self._database.execute(query, [count])))

    def outside_changes(self) -> int:
        """A number that changes whenever another connection has written."""
        with self._reading():
            return int(self._database.execute("PRAGMA data_version").fetchone()[0])

    def load(self, chat_id: str) -> Chat | None:
        with self._reading(), _collector_paused():
            query = (
                "SELECT title, updated, pinned, current_id, settings_digest, details FROM chats WHERE id = ?"
            )
            if not (row := self._database.execute(query, [chat_id]).fetchone()):
                return None
            title, updated, pinned, current_id, digest, details = row
            rows = self._database.execute(
                "SELECT digest, settings FROM settings WHERE chat_id = ?", [chat_id]
            )
            used = {key: msgspec.json.decode(text, type=Settings) for key, text in rows}
            chat = msgspec.json.decode(details, type=Chat)
            chat.id = chat_id
            chat.title = title
            chat.updated = datetime.fromisoformat(updated)
            chat.pinned = bool(pinned)
            chat.settings = used[digest]
            chat.tree = self._messages(chat_id, used)
            chat.draft_attachments = self._draft_attachments(chat_id)
        # Another process may have deleted the message that this one took to be the last.
        is_there = current_id is None or any(message.id == current_id for message in reversed(chat.tree))
        chat.current_id = current_id if is_there else chat.tree[-1].id if chat.tree else None
        return chat

    def search(self, query: str) -> list[search.Hit]:
        with self._reading():
            return search.search(self._database, well_formed(query))

    def save(
        self,
        chat: Chat,
        changed: Iterable[Message] | None = None,
        removed: Collection[str] = (),
        only_messages: bool = False,
    ) -> None:
        """Writes the chat's own fields and the `changed` messages (all by default, or if the chat is new).

        `only_messages` leaves the title, draft and settings to whoever else has the chat open.
        """
        with self.writing():
            stored = self._database.execute(
                "SELECT settings_digest FROM chats WHERE id = ?", [chat.id]
            ).fetchone()
            if stored and only_messages:
                query = "UPDATE chats SET current_id = ?, updated = ? WHERE id = ?"
                self._database.execute(query, [chat.current_id, _sortable(chat.updated), chat.id])
            else:
                self._save_own_fields(chat)
            for message in chat.tree if changed is None or not stored else changed:
                self._save_message(chat.id, message)
            for message_id in removed:
                self._delete("DELETE FROM messages WHERE chat_id = ? AND id = ?", chat.id, message_id)
            if stored and (removed or stored[0] != _stored_settings(chat.settings)[0]):
                self._drop_unused_settings(chat.id)

    def delete(self, chat_id: str) -> None:
        with self.writing():
            self._delete("DELETE FROM chats WHERE id = ?", chat_id)

    def preferences(self) -> dict[str, Any]:
        with self._reading():
            return {
                key: json.loads(value) for key, value in self._database.execute("SELECT * FROM preferences")
            }

    def set_preference(self, key: str, value: object) -> None:
        with self.writing():
            self._upsert("preferences", key=key, value=json.dumps(value))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Makes the writes inside it one transaction."""
        with explaining(self.path, "written"), transaction(self._database):
            yield
        if self._checkpoints and not self._database.in_transaction:
            self._checkpoints.note_write()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with explaining(self.path, "read"), transaction(self._database, "DEFERRED"):
            yield

    def _messages(self, chat_id: str, used: dict[str, Settings]) -> list[Message]:
        query = "SELECT details, text, settings_digest FROM messages WHERE chat_id = ? ORDER BY position"
        decode = msgspec.json.Decoder(Message).decode
        messages = []
        is_ordered = True
        known: set[str | None] = {None}
        for details, text, digest in self._database.execute(query, [chat_id]):
            messages.append(message := decode(details))
            message.text = text
            message.settings = used.get(digest)
            is_ordered &= message.parent_id in known
            known.add(message.id)
        return messages if is_ordered else parents_first(messages)

    def _draft_attachments(self, chat_id: str) -> tuple[Attachment, ...]:
        query = "SELECT attachments FROM draft_attachments WHERE chat_id = ?"
        row = self._database.execute(query, [chat_id]).fetchone()
        return msgspec.json.decode(row[0], type=tuple[Attachment, ...]) if row else ()

    def _save_own_fields(self, chat: Chat) -> None:
        details = fields_of(chat)
        columns = {name: details.pop(name) for name in ("id", "title", "updated", "pinned", "current_id")}
        del details["tree"], details["settings"], details["draft_attachments"]
        title = well_formed(chat.title)
        columns |= {"title": title, "folded_title": search.folded(title), "updated": _sortable(chat.updated)}
        self._upsert(
            "chats", **columns, settings_digest=_stored_settings(chat.settings)[0], details=_json(details)
        )
        self._keep_settings(chat.id, chat.settings)
        self._keep_draft_attachments(chat)

    def _keep_draft_attachments(self, chat: Chat) -> None:
        """Writes them only when they have changed."""
        if not chat.draft_attachments:
            self._database.execute("DELETE FROM draft_attachments WHERE chat_id = ?", [chat.id])
            return
        digest, text = _stored_attachments(chat.draft_attachments)
        query = "SELECT 1 FROM draft_attachments WHERE chat_id = ? AND digest = ?"
        if not self._database.execute(query, [chat.id, digest]).fetchone():
            self._upsert("draft_attachments", chat_id=chat.id, digest=digest, attachments=text)

    def _save_message(self, chat_id: str, message: Message) -> None:
        # Every field is written, as msgspec takes twice as long to fill in absent ones.
        text = well_formed(message.text)
        details = replace(message, text="", settings=None)
        is_indexed = not message.is_unfinished and len(text) <= _INDEXED_AT_ONCE
        digest = self._keep_settings(chat_id, message.settings) if message.settings else None
        columns = {
            "is_indexed": is_indexed,
            "settings_digest": digest,
            "details": _json(details),
            "text": text,
        }
        position = self._upsert("messages", chat_id=chat_id, id=message.id, **columns)
        if is_indexed:
            self._index(position, " ".join([text, *(file.name for file in message.attachments)]))

    def _index(self, position: int, text: str) -> None:
        self._database.execute(
            "INSERT INTO search (rowid, terms) VALUES (?, ?)", [position, search.terms(text)]
        )

    def _keep_settings(self, chat_id: str, settings: Settings) -> str:
        digest, text = _stored_settings(settings)
        query = "SELECT 1 FROM settings WHERE chat_id = ? AND digest = ?"
        if not self._database.execute(query, [chat_id, digest]).fetchone():
            self._database.execute("INSERT INTO settings VALUES (?, ?, ?)", [chat_id, digest, text])
        return digest

    def _drop_unused_settings(self, chat_id: str) -> None:
        self._database.execute(
            """DELETE FROM settings WHERE chat_id = :chat AND digest NOT IN (
                SELECT settings_digest FROM chats WHERE id = :chat
                UNION SELECT settings_digest FROM messages WHERE chat_id = :chat AND settings_digest NOT NULL
            )""",
            {"chat": chat_id},
        )

    def _delete(self, query: str, *keys: str) -> None:
        if self._database.execute(query, keys).rowcount:
            self._upsert("preferences", key=_HOLDS_DELETED_TERMS, value="true")

    def _tidy_index(self) -> None:
        while row := self._database.execute("SELECT position FROM messages WHERE NOT is_indexed").fetchone():
            with transaction(self._database):
                query = "UPDATE messages SET is_indexed = 1 WHERE position = ? RETURNING text"
                for (text,) in self._database.execute(query, row).fetchall():
                    self._index(row[0], text)
        with transaction(self._database):
            if self._database.execute(
                "DELETE FROM preferences WHERE key = ?", [_HOLDS_DELETED_TERMS]
            ).rowcount:
                self._database.execute("INSERT INTO search (search) VALUES ('optimize')")

    def _upsert(self, table: str, **columns: object) -> int:
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in ("id", "chat_id"))
        rows = self._database.execute(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
            f"ON CONFLICT DO UPDATE SET {updates} RETURNING rowid",
            list(columns.values()),
        )
        return int(rows.fetchall()[0][0])


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Messages hold no cycles, and looking for some slows the reading of a long chat."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _digest_and_json(value: object) -> tuple[str, str]:
    text = _json(value)
    return hashlib.sha256(text.encode()).hexdigest()[:16], text


# Each remembers its own results, since the same settings and files come with save after save.
_stored_settings = last_by_identity(_digest_and_json)
_stored_attachments = last_by_identity(_digest_and_json)


def _json(value: object) -> str:
    return well_formed(json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":")))


def _sortable(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")
