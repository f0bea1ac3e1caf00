"""ERNIE 4.5: Llama whose RoPE turns neighbours, with one switch for all biases."""

from backend.architectures.architecture import Architecture, Attention, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import has_attention_bias
from backend.architectures.gguf_metadata import Metadata
from backend.architectures.neighbour_rope import with_neighbour_rope


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    return build.layer(attention(build), build.feed_forward(bias=build.config["use_bias"]))


def attention(build: LayerBuilder) -> Attention:
    has_bias = build.config["use_bias"]
    plain = build.attention(
        window=build.same_window(None), rope=build.rope(), qkv_bias=has_bias, output_bias=has_bias
    )
    return with_neighbour_rope(plain)


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {"use_bias": has_attention_bias(metadata)}


FAMILY = Family(
    model_type="ernie4_5",
    build=_build,
    tensor_fields={"tie_word_embeddings": True, "head_dim": 128, "use_bias": False},
    gguf=GgufConvention(names=("ernie4_5",), config_fields=_gguf_fields),
)
