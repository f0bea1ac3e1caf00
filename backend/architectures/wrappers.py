"""Models that also see or hear, but that treat text exactly as the text model inside them does."""

from backend.architectures.family import Config

# For each `model_type`, that of its text model where the config names none.
WRAPPERS = {
    "gemma3": "gemma3_text",
    "gemma4": "gemma4_text",
    "gemma4_unified": "gemma4_unified_text",
    "idefics3": "llama",
    "internvl": "qwen2",
    "lfm2_vl": "lfm2",
    "lfm3_vl": "lfm3",
    "mistral3": "mistral",
    "qwen2_5_vl": "qwen2_5_vl_text",
    "qwen2_vl": "qwen2_vl_text",
    "qwen3_5": "qwen3_5_text",
    "qwen3_5_moe": "qwen3_5_moe_text",
    "qwen3_vl": "qwen3_vl_text",
    "qwen3_vl_moe": "qwen3_vl_moe_text",
    "smolvlm": "llama",
}

_TIED = "tie_word_embeddings"


def text_model_config(config: Config, stores_head: bool | None = None) -> Config:
    """The fields of the text model. A config that is not a wrapper's comes back as it is."""
    usual_kind = WRAPPERS.get(str(config.get("model_type")))
    if usual_kind is None:
        return config
    inner = config.get("text_config")
    if not isinstance(inner, dict):  # older configs have the text model's fields among the others
        return {**config, "model_type": usual_kind}

    fields = {**inner, "model_type": inner.get("model_type") or usual_kind}
    tied = _is_tied(config.get(_TIED), inner.get(_TIED), stores_head)
    return fields if tied is None else {**fields, _TIED: tied}


def _is_tied(outer: bool | None, inner: bool | None, stores_head: bool | None) -> bool | None:
    """The two levels often disagree, as one of them only has its default. The checkpoint then decides."""
    is_settled = outer is not None and inner in (outer, None)
    if is_settled or stores_head is None:
        return inner if outer is None else outer
    return not stores_head
