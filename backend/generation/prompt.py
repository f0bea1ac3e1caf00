"""Fits a chat into the context."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from backend.chat.message import Message
from backend.chat.settings import Settings
from backend.errors import CaesuraError
from backend.generation.formats import PromptFormat, alternating_turns
from backend.generation.vocabulary import Vocabulary

_MAX_REPLY_ROOM = 1024
# Dropping a turn changes the prompt's start and so empties the cache. Dropping down to this
# share of the room lets the next several turns reuse it.
_FILL_AFTER_DROPPING = 0.65


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    dropped_messages: int


def fit_prompt(
    messages: Sequence[Message],
    settings: Settings,
    context_length: int,
    prompt_format: PromptFormat,
    vocabulary: Vocabulary,
) -> Prompt:
    """Keeps the system prompt and the last message, and drops the oldest turns as needed."""
    system = vocabulary.as_text(settings.system_prompt if settings.system_prompt.strip() else "")
    sizes = [len(message.content) for message in messages]

    @cache
    def starting_at(first: int) -> Prompt | None:
        kept = messages[first:]
        # Tokenising megabytes only to refuse them would take seconds.
        if len(system) + sum(sizes[first:]) > context_length * vocabulary.longest_token:
            return None
        text = prompt_format.render(system, alternating_turns(kept, vocabulary.as_text), settings.reasoning)
        return Prompt(text, vocabulary.encode_prompt(text), first)

    def fits(first: int, room: float) -> bool:
        prompt = starting_at(first)
        return prompt is not None and len(prompt.tokens) <= room

    room = context_length - min(settings.max_tokens or _MAX_REPLY_ROOM, _MAX_REPLY_ROOM, context_length // 4)
    turn_starts = [index for index, message in enumerate(messages) if message.role == "user" and sizes[index]]
    dropped_before = next((m.ending.dropped_messages for m in reversed(messages) if m.ending), 0)
    if fits(0, room):
        first = 0
    elif dropped_before in turn_starts and fits(dropped_before, room):
        first = dropped_before
    else:
        place = bisect_left(turn_starts, True, key=lambda start: fits(start, room * _FILL_AFTER_DROPPING))
        # The turn before the last is what the user is answering, so it stays whenever it can.
        if place >= len(turn_starts) - 1 > 0 and fits(turn_starts[-2], room):
            place = len(turn_starts) - 2
        first = turn_starts[min(place, len(turn_starts) - 1)]

    prompt = starting_at(first)
    if prompt is None or len(prompt.tokens) >= context_length:
        subject = "This message, with the system prompt," if system else "This message"
        size = f"takes {len(prompt.tokens):,} tokens and " if prompt else ""
        raise MessageTooLongError(f"{subject} {size}does not fit the context of {context_length:,} tokens")
    return prompt


class MessageTooLongError(CaesuraError):
    """Holds the cause only; the model adds the way out, which depends on its limits."""
