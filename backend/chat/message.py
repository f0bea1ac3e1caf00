"""One turn of a chat."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from backend.chat.events import Event, Finished, Reasoning, Text
from backend.chat.settings import Settings

Role = Literal["user", "assistant"]


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(kw_only=True, slots=True)
class Message:
    """A reply also records its `model` and `settings`, and gets an `ending` unless it is cut off."""

    id: str = field(default_factory=new_id)
    parent_id: str | None = None
    role: Role
    text: str = ""
    reasoning: str = ""
    created: datetime = field(default_factory=now)
    model: str | None = None
    settings: Settings | None = None
    raw: bool = False
    ending: Finished | None = None

    def apply(self, event: Event) -> None:
        match event:
            case Text(text):
                self.text += text
            case Reasoning(text):
                self.reasoning += text
            case Finished():
                self.ending = event
