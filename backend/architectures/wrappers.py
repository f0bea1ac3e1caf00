"""Models that also see or hear, but that treat text exactly as the text model inside them does."""

from backend.architectures.family import Config

# For each `model_type`, that of its text model where the config names none.
WRAPPERS = {
    "gemma3": "gemma3_text",
    "gemma4": "gemma4_text",
    "gemma4_unified": "gemma4_unified_text",
    "lfm2_vl": "lfm2",
    "mistral3": "mistral",
    "qwen3_5": "qwen3_5_text",
    "qwen3_5_moe": "qwen3_5_moe_text",
    "qwen3_vl": "qwen3_vl_text",
    "qwen3_vl_moe": "qwen3_vl_moe_text",
}

# Tensors are described under the names that they have in a checkpoint of the text model alone.
# A wrapper's checkpoint has one of these prefixes in place of the usual one.
TEXT_PREFIXES = {
    "model.language_model.": "model.",
    "language_model.model.": "model.",
    "language_model.lm_head.": "lm_head.",
}
_TOWERS = (
    "audio_tower",
    "embed_audio",
    "embed_vision",
    "multi_modal_projector",
    "vision_embedder",
    "vision_tower",
    "visual",
)
# Text passes through no tensor whose name starts so. "mtp" is a layer that guesses further tokens.
SPARE_PREFIXES = ("mtp.", *(f"{model}{tower}." for tower in _TOWERS for model in ("", "model.")))

_TIED = "tie_word_embeddings"


def text_model_config(config: Config, stores_head: bool | None = None) -> Config:
    """The fields of the text model. A config that is not a wrapper's comes back as it is."""
    usual_kind = WRAPPERS.get(str(config.get("model_type")))
    inner = config.get("text_config")
    if usual_kind is None or not isinstance(inner, dict):
        return config

    fields = {**inner, "model_type": inner.get("model_type") or usual_kind}
    tied = _is_tied(config.get(_TIED), inner.get(_TIED), stores_head)
    return fields if tied is None else {**fields, _TIED: tied}


def _is_tied(outer: bool | None, inner: bool | None, stores_head: bool | None) -> bool | None:
    """The two levels often disagree, as one of them only has its default. The checkpoint then decides."""
    if outer is None or inner is None:
        return inner if outer is None else outer
    if outer == inner or stores_head is None:
        return outer
    return not stores_head
