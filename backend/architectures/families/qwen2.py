"""Qwen2 and Qwen2.5: queries, keys and values always have a bias, and the later layers may slide."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(window=build.window_by_layer_type(), rope=build.rope(), qkv_bias=True)
    return build.layer(attention, build.feed_forward())


FAMILY = Family(
    model_type="qwen2",
    build=_build,
    tensor_fields={"tie_word_embeddings": False},
    other_fields=frozenset({"use_sliding_window", "max_window_layers"}),  # they decide `layer_types`
    gguf=GgufConvention(
        # For text, the models that also see are no different. The last name is Ollama's.
        names=("qwen2", "qwen2vl", "qwen25vl")
    ),
)
