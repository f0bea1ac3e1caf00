"""What a model's own files say about sampling and about the end of a turn."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from backend.chat.fields import fields_of
from backend.chat.settings import Settings
from backend.errors import InvalidSettingError
from backend.loading.info import ModelInfo

# For models that recommend nothing. Greedy decoding would make every retry the same.
_FALLBACK = Settings(temperature=0.7, top_k=40, top_p=0.95, min_p=0.05)
_RECOMMENDED = {
    "temperature": "temperature",
    "top_k": "top_k",
    "top_p": "top_p",
    "min_p": "min_p",
    "repetition_penalty": "repetition_penalty",
    "max_tokens": "max_new_tokens",
}


def recommended_settings(generation: dict[str, Any]) -> Settings:
    """`generation` is the content of generation_config.json."""
    settings = _FALLBACK
    if generation.get("do_sample") and generation.get("temperature") is not None:
        settings = replace(settings, top_k=50, top_p=None, min_p=None)  # what transformers would use
    for ours, theirs in _RECOMMENDED.items():
        if generation.get(theirs) is not None:
            with suppress(InvalidSettingError):
                settings = replace(settings, **{ours: generation[theirs]})
    return replace(settings, temperature=0) if generation.get("do_sample") is False else settings


def settings_in_effect(settings: Settings, model: ModelInfo) -> Settings:
    """A chat's settings with the model's defaults and limits filled in."""
    unset = {
        name: getattr(model.defaults, name) for name, value in fields_of(settings).items() if value is None
    }
    length = min(settings.context_length or model.context_length, model.max_context_length)
    return replace(replace(settings, **unset), context_length=length)


def token_set(*sources: int | list[int] | None) -> frozenset[int]:
    """Configs name one end token, several or none."""
    listed = (source if isinstance(source, list) else [source] for source in sources)
    return frozenset(token for tokens in listed for token in tokens if isinstance(token, int))
