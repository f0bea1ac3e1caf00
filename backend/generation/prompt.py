"""Fits a conversation into the context."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from backend.errors import CaesuraError
from backend.generation.formats import PromptFormat
from backend.generation.request import Request
from backend.generation.turns import alternating_turns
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
    # A program that sends a raw prompt writes the control tokens too, as editors do for filling in code.
    as_text = str if request.raw and request.is_guest else vocabulary.as_text
    turns = alternating_turns(request.turns[first:], as_text)
    text = prompt_format.render(system, turns, request.settings, request.offered_tools)
    return Prompt(text, vocabulary.encode_prompt(text), dropped_messages=first)


def fit_prompt(
    request: Request, context_length: int, prompt_format: PromptFormat, vocabulary: Vocabulary
) -> Prompt:
    """Keeps the system prompt and the last message, and drops the oldest turns as needed, if it may."""
    if not request.may_drop_turns:
        return _whole_prompt(request, context_length, prompt_format, vocabulary)

    @cache
    def starting_at(first: int) -> Prompt | None:
        """None for text that cannot possibly fit. Tokenising megabytes to refuse them would take seconds."""
        if vocabulary.is_surely_longer(sum(map(len, _texts_from(first, request))), context_length):
            return None
        return render_prompt(request, first, prompt_format, vocabulary)

    def fits(first: int, room: float) -> bool:
        prompt = starting_at(first)
        return prompt is not None and len(prompt.tokens) <= room

    reply_room = min(request.settings.max_tokens or _MAX_REPLY_ROOM, _MAX_REPLY_ROOM, context_length // 4)
    prompt = starting_at(_first_turn_to_keep(request, context_length - reply_room, fits))
    if prompt is None or len(prompt.tokens) >= context_length:
        raise _too_long(_what_must_stay(request), prompt, context_length)
    return prompt


def _whole_prompt(
    request: Request, context_length: int, prompt_format: PromptFormat, vocabulary: Vocabulary
) -> Prompt:
    if vocabulary.starts_with_more_than("\n".join(_texts_from(0, request)), context_length):
        raise _too_long("The prompt", None, context_length)
    prompt = render_prompt(request, 0, prompt_format, vocabulary)
    if len(prompt.tokens) >= context_length:
        raise _too_long("The prompt", prompt, context_length)
    return prompt


def _texts_from(first: int, request: Request) -> list[str]:
    texts = [request.settings.system_prompt.strip()]
    texts += [tool.description for tool in request.offered_tools]
    return texts + [text for turn in request.turns[first:] for text in turn.texts]


def _what_must_stay(request: Request) -> str:
    others = []
    if request.settings.system_prompt.strip():
        others.append("the system prompt")
    if request.offered_tools:
        others.append("the list of tools")
    if request.turns[-1].results:
        others.append("the tools' results")
    return f"This message, with {' and '.join(others)}," if others else "This message"


def _too_long(subject: str, prompt: Prompt | None, context_length: int) -> MessageTooLongError:
    size = f"takes {len(prompt.tokens):,} tokens and " if prompt else ""
    return MessageTooLongError(f"{subject} {size}does not fit the context of {context_length:,} tokens")


def _first_turn_to_keep(request: Request, room: int, fits: Callable[[int, float], bool]) -> int:
    """`fits` tells whether the prompt that starts at a turn has at most so many tokens."""
    if fits(0, room):
        return 0

    # A prompt can only start with a message of the user, so no call is ever parted from its result.
    starts = [index for index, turn in enumerate(request.turns) if turn.role == "user" and turn.content]
    if not starts:
        return 0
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
