"""Finds the language model's part of a config.json."""

from typing import Any

from backend.architectures.wrappers import WRAPPERS


def text_config(config: dict[str, Any]) -> dict[str, Any]:
    """Models that also see or hear keep the sizes of their language model in a part of its own."""
    part = config.get("text_config")
    return part if isinstance(part, dict) else config


def text_kind(config: dict[str, Any]) -> str:
    """The `model_type` of that part. The hub's summary of a config leaves the part out."""
    kind = str(config.get("model_type"))
    part = text_config(config)
    if part is config:
        return WRAPPERS.get(kind, kind)
    return str(part.get("model_type") or WRAPPERS.get(kind, f"{kind}_text"))
