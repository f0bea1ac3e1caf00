"""Fits a conversation into the context."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from backend.errors import CaesuraError
from backend.generation.formats import PromptFormat, alternating_turns
from backend.generation.request import Request
from backend.generation.vocabulary import Vocabulary

_MAX_REPLY_ROOM = 1024  # tokens
# Dropping a turn changes the prompt's start and so empties the cache. Dropping down to this
# share of the room lets the next several turns reuse it.
_FILL_AFTER_DROPPING = 0.65


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    dropped_messages: int
    reply_start: list[int] = field(default_factory=list)  # the tokens of a reply that is being continued


class MessageTooLongError(CaesuraError):
    """Holds the cause only. The caller adds the way out, which depends on the model's limits."""


def render_prompt(
    request: Request, first: int, prompt_format: PromptFormat, vocabulary: Vocabulary
) -> Prompt:
    """The prompt for the turns from `first` on, however long it is."""
    system = _system_prompt(request, vocabulary)
    turns = alternating_turns(request.turns[first:], vocabulary.as_text)
    text = prompt_format.render(system, turns, request.settings)
    return Prompt(text, vocabulary.encode_prompt(text), dropped_messages=first)


def fit_prompt(
    request: Request, context_length: int, prompt_format: PromptFormat, vocabulary: Vocabulary
) -> Prompt:
    """Keeps the system prompt and the last message, and drops the oldest turns as needed."""
    system = _system_prompt(request, vocabulary)

    @cache
    def starting_at(first: int) -> Prompt | None:
        """None for text that cannot possibly fit. Tokenising megabytes to refuse them would take seconds."""
        characters = len(system) + sum(len(turn.content) for turn in request.turns[first:])
        if vocabulary.is_surely_longer(characters, context_length):
            return None
        return render_prompt(request, first, prompt_format, vocabulary)

    def fits(first: int, room: float) -> bool:
        prompt = starting_at(first)
        return prompt is not None and len(prompt.tokens) <= room

    reply_room = min(request.settings.max_tokens or _MAX_REPLY_ROOM, _MAX_REPLY_ROOM, context_length // 4)
    prompt = starting_at(_first_turn_to_keep(request, context_length - reply_room, fits))
    if prompt is None or len(prompt.tokens) >= context_length:
        subject = "This message, with the system prompt," if system else "This message"
        size = f"takes {len(prompt.tokens):,} tokens and " if prompt else ""
        raise MessageTooLongError(f"{subject} {size}does not fit the context of {context_length:,} tokens")
    return prompt


def _first_turn_to_keep(request: Request, room: int, fits: Callable[[int, float], bool]) -> int:
    """`fits` tells whether the prompt that starts at a turn has at most so many tokens."""
    if fits(0, room):
        return 0

    # A prompt can only start with a message of the user.
    starts = [index for index, turn in enumerate(request.turns) if turn.role == "user" and turn.content]
    if request.dropped_before in starts and fits(request.dropped_before, room):
        return request.dropped_before

    place = bisect_left(starts, True, key=lambda start: fits(start, room * _FILL_AFTER_DROPPING))
    if place < len(starts) - 1:
        return starts[place]

    # The exchange before the last message is what the user is answering, so it stays whenever it can.
    if len(starts) > 1 and fits(starts[-2], room):
        return starts[-2]
    return starts[-1]


def _system_prompt(request: Request, vocabulary: Vocabulary) -> str:
    text = request.settings.system_prompt
    return vocabulary.as_text(text) if text.strip() else ""
