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
_TRANSFORMERS_TOP_K = 50
# Each setting, with its field in generation_config.json.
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
        # Its makers chose how it samples, so what they left out is as transformers would have it.
        settings = replace(settings, top_k=_TRANSFORMERS_TOP_K, top_p=None, min_p=None)

    for setting, field in _RECOMMENDED.items():
        if generation.get(field) is not None:
            with suppress(InvalidSettingError):
                settings = replace(settings, **{setting: generation[field]})

    if generation.get("do_sample") is False:
        settings = replace(settings, temperature=0)
    return settings


def settings_in_effect(settings: Settings, model: ModelInfo) -> Settings:
    """A chat's settings with the model's defaults and limits filled in."""
    unset = [name for name, value in fields_of(settings).items() if value is None]
    filled_in = {name: getattr(model.defaults, name) for name in unset}
    wanted_length = settings.context_length or model.context_length
    filled_in["context_length"] = min(wanted_length, model.max_context_length)
    return replace(settings, **filled_in)


def token_set(*sources: int | list[int] | None) -> frozenset[int]:
    """Configs name one end token, several or none."""
    tokens: list[int | None] = []
    for source in sources:
        tokens.extend(source if isinstance(source, list) else [source])
    return frozenset(token for token in tokens if isinstance(token, int))
