"""Ministral 3 and Devstral 2: Mistral whose queries grow beyond the context that it was first trained on."""

from dataclasses import replace

from backend.architectures.architecture import Architecture, Layer, QueryGrowth, Rope
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf_metadata import Metadata

# llama.cpp's keys, each with that of Ollama's earlier files.
_OLLAMA_KEYS = {
    "attention.temperature_scale": "rope.scaling_beta",
    "rope.scaling.yarn_beta_fast": "rope.scaling.beta_fast",
    "rope.scaling.yarn_beta_slow": "rope.scaling.beta_slow",
    "rope.scaling.yarn_log_multiplier": "rope.scaling.mscale_all_dim",
}


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    rope = build.rope()
    attention = build.attention(window=build.same_window(build.config.get("sliding_window")), rope=rope)
    return build.layer(replace(attention, query_growth=_query_growth(rope)), build.feed_forward())


def _query_growth(rope: Rope) -> QueryGrowth | None:
    rate = rope.parameters.get("llama_4_scaling_beta")
    period = rope.parameters.get("original_max_position_embeddings") or 0
    return QueryGrowth(rate=rate, period=period) if rate else None


def _has_query_growth(metadata: Metadata) -> bool:
    return any(metadata.number(key, 0) for key in ("attention.temperature_scale", "rope.scaling_beta"))


def _ollama_keys(metadata: Metadata) -> Config:
    return {usual: metadata.values.get(key) for usual, key in _OLLAMA_KEYS.items()}


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    growth = {
        "llama_4_scaling_beta": metadata.number("attention.temperature_scale"),
        "original_max_position_embeddings": metadata.count("rope.scaling.original_context_length"),
    }
    return {"rope_parameters": config["rope_parameters"] | growth}


FAMILY = Family(
    model_type="ministral3",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "head_dim": 128},
    gguf=GgufConvention(
        names=("mistral3",),
        applies=_has_query_growth,
        missing_keys=_ollama_keys,
        config_fields=_gguf_fields,
        interleaves_rope=True,
    ),
)
