"""Ministral 3 and Devstral 2: Mistral whose queries grow beyond the context that it was first trained on."""

from dataclasses import replace

from backend.architectures.architecture import Architecture, Layer, QueryGrowth, Rope
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family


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


FAMILY = Family(
    model_type="ministral3", build=_build, tensor_fields={"tie_word_embeddings": False, "head_dim": 128}
)
