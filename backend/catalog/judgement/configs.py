"""Finds the language model's part of a config.json."""

from typing import Any


def text_config(config: dict[str, Any]) -> dict[str, Any]:
    """Models that also see or hear keep the sizes of their language model in a part of its own."""
    part = config.get("text_config")
    return part if isinstance(part, dict) else config


def text_kind(config: dict[str, Any]) -> str:
    """The `model_type` of that part."""
    kind = str(config["model_type"])
    return kind if text_config(config) is config else f"{kind}_text"
