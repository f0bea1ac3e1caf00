"""Qwen3: each query and key head is normalised, and the later layers may slide."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.window_by_layer_type(),
        rope=build.rope(),
        qkv_bias=build.config["attention_bias"],
        output_bias=build.config["attention_bias"],
        head_norms=True,
    )
    return build.layer(attention, build.feed_forward())


FAMILY = Family(
    model_type="qwen3",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "head_dim": 128, "attention_bias": False},
    other_fields=frozenset({"use_sliding_window", "max_window_layers"}),  # they decide `layer_types`
    gguf=GgufConvention(name="qwen3"),
)
