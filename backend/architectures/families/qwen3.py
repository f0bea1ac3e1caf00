"""Qwen3: each query and key head is normalised, and the later layers may slide."""

from backend.architectures.architecture import Architecture, Attention, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import has_attention_bias
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    return build.layer(attention(build, build.window_by_layer_type()), build.feed_forward())


def attention(build: LayerBuilder, window: int | None) -> Attention:
    return build.attention(
        window=window,
        rope=build.rope(),
        qkv_bias=build.config["attention_bias"],
        output_bias=build.config["attention_bias"],
        head_norms=True,
    )


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {"attention_bias": has_attention_bias(metadata)}


FAMILY = Family(
    model_type="qwen3",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "head_dim": 128, "attention_bias": False},
    other_fields=frozenset({"use_sliding_window", "max_window_layers"}),  # they decide `layer_types`
    gguf=GgufConvention(names=("qwen3", "qwen3vl"), config_fields=_gguf_fields),
)
