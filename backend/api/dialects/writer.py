"""What a dialect's writer is told, and what it must give."""

import time
import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import msgspec

from backend.api.errors import ApiError
from backend.chat.events import Event, Finished
from backend.chat.settings import Settings

Json = dict[str, Any]


@dataclass(frozen=True)
class Accepted:
    """The model can meet the request."""

    model: str
    prompt_tokens: int
    settings: Settings  # with the model's defaults filled in


@dataclass(frozen=True)
class Usage:
    """Counts of tokens. The cached ones are part of the prompt, and the reasoning is part of the reply."""

    prompt: int = 0
    cached: int = 0
    reply: int = 0
    reasoning: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt + other.prompt,
            self.cached + other.cached,
            self.reply + other.reply,
            self.reasoning + other.reasoning,
        )

    def without_prompt(self) -> "Usage":
        return Usage(reply=self.reply, reasoning=self.reasoning)


@dataclass(frozen=True)
class Ended:
    """A reply is over, and has not failed."""

    ending: Finished
    usage: Usage


class ReplyWriter(ABC):
    """It gives a stream's frames, and keeps what they said. So an answer is the same, streamed or whole."""

    def __init__(self) -> None:
        self.created = int(time.time())
        self.accepted: Accepted | None = None
        self.opening = b""  # the stream's first frames
        self.usage = Usage()  # of the replies that have ended

    @property
    def model(self) -> str:
        return self.accepted.model if self.accepted else ""

    def accept(self, accepted: Accepted) -> None:
        """It comes before any event, and once more for each reply and each check."""
        is_first = self.accepted is None
        self.accepted = accepted
        if is_first:
            self.opening = self._open(accepted)

    def keep_alive(self) -> bytes:
        return b": keep-alive\n\n"

    @abstractmethod
    def _open(self, accepted: Accepted) -> bytes: ...

    @abstractmethod
    def write(self, choice: int, event: Event | Ended) -> bytes: ...

    @abstractmethod
    def closing(self) -> bytes:
        """The last frames, once every reply has ended."""

    @abstractmethod
    def failure(self, error: ApiError) -> bytes:
        """The last frames of a stream that cannot go on."""

    @abstractmethod
    def whole(self) -> Json:
        """The answer to a request that is not streamed, once every reply has ended."""


def frame(data: Json) -> bytes:
    """A server-sent event."""
    encoded = msgspec.json.encode(data)
    # JSON allows these three as they are, but clients that use `str.splitlines` take them for line ends.
    if not encoded.isascii():
        for line_end in "\x85\u2028\u2029":
            encoded = encoded.replace(line_end.encode(), b"\\u%04x" % ord(line_end))
    return b"data: %b\n\n" % encoded


def named_frame(kind: str, **fields: Any) -> bytes:
    return b"event: %b\n%b" % (kind.encode(), frame({"type": kind, **fields}))


def new_id(prefix: str) -> str:
    return prefix + uuid.uuid4().hex


def arguments_of(text: str) -> Json | None:
    """None for those of a call that was cut short."""
    try:
        return msgspec.json.decode(text, type=Json)
    except (msgspec.DecodeError, RecursionError):
        return None
