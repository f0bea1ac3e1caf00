"""One turn of a chat."""

import re
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from backend.chat.events import Event, Finished, FinishReason, Reasoning, Retracted, Text
from backend.chat.settings import Settings

Role = Literal["user", "assistant"]


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


def fence_for(text: str) -> str:
    """One that nothing in the text can close."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    text: str

    @property
    def quoted(self) -> str:
        fence = fence_for(self.text)
        return f"File: {' '.join(self.name.split())}\n{fence}\n{self.text.rstrip()}\n{fence}"


@dataclass(kw_only=True, slots=True)
class Message:
    """A reply also records its `model` and `settings`, and gets an `ending` unless it is cut off."""

    id: str = field(default_factory=new_id)
    parent_id: str | None = None
    role: Role
    text: str = ""
    reasoning: str = ""
    attachments: tuple[Attachment, ...] = ()
    created: datetime = field(default_factory=now)
    model: str | None = None
    settings: Settings | None = None
    raw: bool = False
    ending: Finished | None = None

    @property
    def content(self) -> str:
        """What the model is given."""
        if not self.attachments:
            return self.text
        return "\n\n".join([*(file.quoted for file in self.attachments), self.text]).rstrip()

    @property
    def is_unfinished(self) -> bool:
        """It is being written, or was when the app died."""
        return self.settings is not None and self.ending is None

    @property
    def full_text(self) -> str:
        """With what a stop keyword cut off."""
        ending = self.ending
        return self.text + ending.hit.dropped + ending.after_hit if ending and ending.hit else self.text

    @property
    def can_continue(self) -> bool:
        return self.role == "assistant" and not (
            self.ending and self.ending.reason is FinishReason.END_OF_TURN
        )

    def apply(self, event: Event) -> None:
        match event:
            case Text(text):
                self.text += text
            case Reasoning(text):
                self.reasoning += text
            case Retracted():
                self.reasoning = ""
                self.text = ""
            case Finished():
                self.text = self.text[: len(self.text) - event.taken_back]
                self.ending = event
