"""Reads and writes chats."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec

from backend.chat.chat import Chat
from backend.chat.fields import fields_of, last_by_identity
from backend.chat.settings import Settings
from backend.errors import CaesuraError, brief
from backend.files import data_folder, well_formed
from backend.storage.migrations import migrate, transaction

# How often a reply in progress is written.
SAVE_SECONDS = 0.5
_JSON_COLUMNS = ("ending",)


@dataclass(frozen=True)
class ChatSummary:
    id: str
    title: str


class Store:
    """Use it from one thread. Without a path, it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        with self._explaining("opened", "move that file aside or restore a copy of it"):
            if path and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self._database = sqlite3.connect(path or ":memory:", isolation_level=None, timeout=1)
            self._database.row_factory = sqlite3.Row
            try:
                migrate(self._database)
                for setting in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
                    self._database.execute(f"PRAGMA {setting}")
                self.summaries()
            except BaseException:
                self._database.close()
                raise

    @classmethod
    def open_default(cls) -> Self:
        return cls(data_folder() / "chats.db")

    def close(self) -> None:
        self._database.close()

    def summaries(self) -> list[ChatSummary]:
        """The chat written to last comes first."""
        with self._reading():
            rows = self._database.execute("SELECT id, title FROM chats ORDER BY updated DESC")
            return [ChatSummary(*row) for row in rows]

    def load(self, chat_id: str) -> Chat | None:
        with self._reading():
            row = self._database.execute("SELECT * FROM chats WHERE id = ?", [chat_id]).fetchone()
            if row is None:
                return None
            query = "SELECT digest, settings FROM settings WHERE chat_id = ?"
            used = {
                digest: msgspec.json.decode(text, type=Settings)
                for digest, text in self._database.execute(query, [chat_id])
            }
            query = "SELECT * FROM messages WHERE chat_id = ? ORDER BY position"
            tree = [
                _fields(message)
                | {"settings": used.get(message["settings_digest"]), "raw": bool(message["raw"])}
                for message in self._database.execute(query, [chat_id])
            ]
            return msgspec.convert(
                _fields(row) | {"tree": tree, "settings": used[row["settings_digest"]]}, Chat
            )

    def save(self, chat: Chat, changed: Collection[str] | None = None) -> None:
        """Writes the chat's own fields, and the messages whose ids are in `changed` (all by default).

        A changed message that is no longer in the chat is removed.
        """
        with self._writing():
            is_stored = self._database.execute(
                "SELECT settings_digest FROM chats WHERE id = ?", [chat.id]
            ).fetchone()
            self._save_row("chats", chat.id, {k: v for k, v in fields_of(chat).items() if k != "tree"})
            if not is_stored or is_stored[0] != _stored_form(chat.settings)[0]:
                self._drop_unused_settings(chat.id)
            for message in chat.tree:
                if changed is None or not is_stored or message.id in changed:
                    self._save_row("messages", chat.id, fields_of(message) | {"chat_id": chat.id})
            for removed in set(changed or ()) - {message.id for message in chat.tree}:
                self._database.execute(
                    "DELETE FROM messages WHERE chat_id = ? AND id = ?", [chat.id, removed]
                )

    def delete(self, chat_id: str) -> None:
        with self._writing():
            self._database.execute("DELETE FROM chats WHERE id = ?", [chat_id])

    def preferences(self) -> dict[str, Any]:
        with self._reading():
            return {
                key: json.loads(value) for key, value in self._database.execute("SELECT * FROM preferences")
            }

    def set_preference(self, key: str, value: object) -> None:
        with self._writing():
            self._upsert("preferences", {"key": key, "value": json.dumps(value)})

    def _save_row(self, table: str, chat_id: str, columns: dict[str, Any]) -> None:
        settings = columns.pop("settings")
        digest, text = _stored_form(settings) if settings else (None, "")
        self._upsert(table, columns | {"settings_digest": digest})
        query = "SELECT 1 FROM settings WHERE chat_id = ? AND digest = ?"
        if digest and not self._database.execute(query, [chat_id, digest]).fetchone():
            self._database.execute("INSERT INTO settings VALUES (?, ?, ?)", [chat_id, digest, text])

    def _drop_unused_settings(self, chat_id: str) -> None:
        self._database.execute(
            """DELETE FROM settings WHERE chat_id = :chat AND digest NOT IN (
                SELECT settings_digest FROM chats WHERE id = :chat
                UNION SELECT settings_digest FROM messages WHERE chat_id = :chat AND settings_digest NOT NULL
            )""",
            {"chat": chat_id},
        )

    def _upsert(self, table: str, fields: dict[str, Any]) -> None:
        updates = ", ".join(f"{name} = excluded.{name}" for name in fields)
        self._database.execute(
            f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))}) "
            f"ON CONFLICT DO UPDATE SET {updates}",
            [_column(name, value) for name, value in fields.items()],
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._explaining("read", "restore a copy of that file"):
            yield

    @contextmanager
    def _writing(self) -> Iterator[None]:
        way_out = "check that its disk has room and can be written to, or export the chat"
        with self._explaining("written", way_out), transaction(self._database):
            yield

    @contextmanager
    def _explaining(self, action: str, way_out: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError, msgspec.MsgspecError) as error:
            raise CaesuraError(
                f"The chat history in {self.path} could not be {action} ({brief(error)}); {way_out}."
            ) from error


@last_by_identity
def _stored_form(settings: Settings) -> tuple[str, str]:
    text = json.dumps(msgspec.to_builtins(settings))
    return hashlib.sha256(text.encode()).hexdigest()[:16], text


def _column(name: str, value: object) -> object:
    if value is None or isinstance(value, bool):
        return value
    if name in _JSON_COLUMNS:
        return json.dumps(msgspec.to_builtins(value))
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")  # so that text order is time order
    return well_formed(str(value))


def _fields(row: sqlite3.Row) -> dict[str, Any]:
    return {k: json.loads(v) if k in _JSON_COLUMNS and v else v for k, v in dict(row).items()}
