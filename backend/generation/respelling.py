"""A model does not always write a text in the tokens that its tokenizer would choose.

Encoding its reply afresh for the next turn would then miss the cache from the first such word on.
"""

from collections.abc import Sequence

from backend.chat.settings import Settings
from backend.engines.picture_tokens import tile_among
from backend.generation.prompt import Prompt
from backend.generation.vocabulary import PARTIAL_CHARACTER, Vocabulary

_LONGEST_STRETCH = 32  # tokens, of both spellings together


def tokens_to_read(
    prompt: Prompt, settings: Settings, cached: Sequence[int], vocabulary: Vocabulary
) -> list[int]:
    """The prompt's tokens. A reply that should be repeatable must not depend on what is cached."""
    is_repeatable = settings.seed is not None or not settings.temperature
    if is_repeatable:
        return prompt.tokens

    respelled = spelled_as_cached(prompt.tokens, cached, vocabulary)
    still_fits = len(respelled) + len(prompt.reply_start) < (settings.context_length or 0)
    return respelled if still_fits else prompt.tokens


def spelled_as_cached(prompt: list[int], cached: Sequence[int], vocabulary: Vocabulary) -> list[int]:
    """The same text, in the cache's tokens for as far as the cache has that text."""
    in_cache = 0
    in_prompt = 0
    while in_cache < len(cached) and in_prompt < len(prompt):
        if cached[in_cache] == prompt[in_prompt]:
            in_cache += 1
            in_prompt += 1
            continue

        if in_cache == 0:
            break
        lengths = _lengths_of_same_text(
            cached[in_cache - 1],
            cached[in_cache : in_cache + _LONGEST_STRETCH],
            prompt[in_prompt : in_prompt + _LONGEST_STRETCH],
            vocabulary,
        )
        if lengths is None:
            break
        in_cache += lengths[0]
        in_prompt += lengths[1]
    return [*cached[:in_cache], *prompt[in_prompt:]]


def _lengths_of_same_text(
    previous: int, cached: Sequence[int], prompt: Sequence[int], vocabulary: Vocabulary
) -> tuple[int, int] | None:
    """How many of the first tokens of `cached` and of `prompt` spell one stretch of text.

    Both are decoded after the token `previous`, since a leading space may not decode on its own.
    """
    cached_length = 1
    prompt_length = 1
    while cached_length + prompt_length < _LONGEST_STRETCH:
        if cached_length > len(cached) or prompt_length > len(prompt):
            return None
        latest = (cached[cached_length - 1], prompt[prompt_length - 1])
        if any(token in vocabulary.control for token in latest) or tile_among(latest):
            return None  # such a token is more than its spelling

        cached_text = vocabulary.decode([previous, *cached[:cached_length]])
        prompt_text = vocabulary.decode([previous, *prompt[:prompt_length]])
        if cached_text == prompt_text and PARTIAL_CHARACTER not in cached_text:
            return cached_length, prompt_length

        if _is_behind(cached_text, prompt_text):
            cached_length += 1
        else:
            prompt_length += 1
    return None


def _is_behind(text: str, other: str) -> bool:
    if len(text) == len(other):
        return text.endswith(PARTIAL_CHARACTER)
    return len(text) < len(other)
