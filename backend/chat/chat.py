"""A chat: a tree of messages and the branch that is open."""

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args

from backend.chat.message import Attachment, Message, Role, new_id, now
from backend.chat.settings import Settings
from backend.files import well_formed

_TITLE_LENGTH = 60


@dataclass(kw_only=True, slots=True, weakref_slot=True)
class Chat:
    """`tree` holds every message, each after its parent. `current_id` ends the open branch."""

    id: str = field(default_factory=new_id)
    title: str = ""
    created: datetime = field(default_factory=now)
    updated: datetime = field(default_factory=now)
    settings: Settings = field(default_factory=Settings)
    pinned: bool = False
    draft: str = ""
    draft_attachments: tuple[Attachment, ...] = ()
    current_id: str | None = None
    tree: list[Message] = field(default_factory=list)

    def __post_init__(self) -> None:
        known: set[str | None] = {None}
        for message in self.tree:
            if message.id in known or message.parent_id not in known:
                raise ValueError(f"message {message.id} is listed twice, before its parent, or in a cycle")
            known.add(message.id)
        if self.current_id not in known:
            raise ValueError(f"the current message, {self.current_id}, is missing")

    @property
    def messages(self) -> list[Message]:
        """The open branch, oldest first."""
        return list(latest_first(self))[::-1]

    def add(self, role: Role, text: str = "", attachments: tuple[Attachment, ...] = ()) -> Message:
        """Appends to the open branch. The first words of the user name an untitled chat."""
        if role not in get_args(Role):
            raise ValueError(f"A message cannot have the role {role!r}; use 'user' or 'assistant'.")
        message = Message(
            role=role, text=well_formed(text), attachments=attachments, parent_id=self.current_id
        )
        self.tree.append(message)
        self.current_id = message.id
        self.updated = message.created
        if role == "user" and not self.title:
            self.title = title_from(message.text or " ".join(file.name for file in attachments))
        return message

    def rewind(self, message: Message) -> None:
        """Ends the open branch before `message`, so that the next one added is its alternative."""
        self.current_id = message.parent_id

    def alternatives(self, message: Message) -> list[Message]:
        """`message` and the others in its place, oldest first."""
        others = (other for other in self.tree if other.parent_id == message.parent_id)
        return sorted(others, key=lambda other: other.created)

    def select(self, message: Message) -> None:
        """Opens the branch through `message` that was written to last."""
        below = {message.id}
        self.current_id = message.id
        for other in self.tree:
            if other.parent_id in below:
                below.add(other.id)
                self.current_id = other.id


def latest_first(chat: Chat) -> Iterator[Message]:
    """The open branch from its end, for callers that need only the last of a long one."""
    wanted = chat.current_id
    for message in reversed(chat.tree):
        if message.id == wanted:
            yield message
            wanted = message.parent_id


def snapshot(chat: Chat) -> Chat:
    """A copy for another thread. It shares nothing that can be edited with the original."""
    duplicate = copy(chat)
    duplicate.tree = [_copy_of(message) for message in chat.tree]
    return duplicate


def _copy_of(message: Message) -> Message:
    # Written out, since `copy` takes four times as long, and the window waits for a whole chat.
    return Message(
        id=message.id,
        parent_id=message.parent_id,
        role=message.role,
        text=message.text,
        reasoning=message.reasoning,
        attachments=message.attachments,
        created=message.created,
        model=message.model,
        settings=message.settings,
        raw=message.raw,
        ending=message.ending,
    )


def title_from(text: str) -> str:
    """The first sentence that says something, without Markdown's marks."""
    start = re.sub(r"(?m)```.*|^#+ |\*\*", "", text.lstrip()[: 8 * _TITLE_LENGTH])
    start = re.sub(r"(?<![\w*])\*(\w[^*\n]*\S)\*(?![\w*])", r"\1", start)
    sentences = [" ".join(part.split()) for part in re.split(r"(?<=[.?!])\s+(?=[A-Z])|\n", start)]
    line = next((part for part in sentences if len(part) >= 16), " ".join(start.split()))
    if len(line) <= _TITLE_LENGTH:
        return line
    return re.sub(r"\s+\S{0,15}$", "", line[: _TITLE_LENGTH - 1]) + "…"
