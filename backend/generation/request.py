"""What a reply is made from, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backend.chat.events import Finished
from backend.chat.message import Message, Role
from backend.chat.parts import ToolCall, ToolResult
from backend.chat.settings import Settings
from backend.chat.tools import Tool, ToolChoice


class Turn(NamedTuple):
    role: Role
    content: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()  # of an assistant's turn
    results: tuple[ToolResult, ...] = ()  # of a tool turn, whose `content` is empty


@dataclass(frozen=True)
class Continuation:
    """What a reply has said so far, and how it ended."""

    text: str = ""
    reasoning: str = ""
    ending: Finished | None = None
    # It stopped at a keyword that is also avoided, where it would stop again unless the phrase now won.
    phrases_win_ties: bool = False

    @classmethod
    def of(cls, message: Message) -> "Continuation":
        return cls(message.text, message.reasoning, message.ending)

    def as_message(self) -> Message:
        return Message(role="assistant", text=self.text, reasoning=self.reasoning, ending=self.ending)

    @property
    def full_text(self) -> str:
        """The text, with what a stop keyword cut off."""
        return self.as_message().full_text


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything that decides a reply."""

    turns: tuple[Turn, ...]  # the last one is the user's, or has results
    settings: Settings
    raw: bool = False  # the prompt is the text of the turns, without a chat template
    continuation: Continuation | None = None  # the reply to go on with, in place of a new one
    # Whether the caller set the reasoning switch. Once the model's defaults are in, the settings cannot tell.
    sets_reasoning: bool = False
    # How many turns the last prompt left out. Leaving out the same ones again keeps the cache in use.
    dropped_before: int = 0
    # Requests with the same key belong to one conversation, and share a cache slot.
    cache_key: str = ""
    # It comes from another program. It then has no key, and gives way to the user's own chats.
    is_guest: bool = False
    may_drop_turns: bool = True  # if not, a prompt that does not fit raises `PromptTooLongError`

    tools: tuple[Tool, ...] = ()
    tool_choice: ToolChoice = "auto"
    parallel_calls: bool = True  # whether a reply may have more than one call

    logprobs: int | None = None  # asks for `Scored` events, with so many of the likeliest tokens
    logit_bias: Mapping[int, float] = field(default_factory=dict)


def request_for(
    history: Sequence[Message],
    settings: Settings,
    cache_key: str,
    raw: bool = False,
    continued: Message | None = None,
) -> Request:
    """The request for a reply to these messages. It shares nothing with them that can be edited."""
    endings = [message.ending for message in history if message.ending]
    return Request(
        turns=tuple(Turn(message.role, message.content, message.reasoning) for message in history),
        settings=settings,
        raw=raw,
        continuation=Continuation.of(continued) if continued else None,
        dropped_before=endings[-1].dropped_messages if endings else 0,
        cache_key=cache_key,
    )
