"""Phi-3 and Phi-4: projections are stored fused, and RoPE may rotate only part of each head."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.same_window(build.config.get("sliding_window")),
        rope=build.rope(may_be_partial=True),
        fused_as=build.module("self_attn.qkv_proj", "attn_qkv"),
    )
    feed_forward = build.feed_forward(fused_as=build.module("mlp.gate_up_proj", "ffn_up"))
    return build.layer(attention, feed_forward)


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    trained_context = metadata.count(
        "rope.scaling.original_context_length", config["max_position_embeddings"]
    )
    return {
        "original_max_position_embeddings": trained_context,
        "sliding_window": metadata.count("attention.sliding_window", 0) or None,
    }


FAMILY = Family(
    model_type="phi3",
    build=_build,
    tensor_fields={"tie_word_embeddings": False},
    gguf=GgufConvention(names=("phi3",), config_fields=_gguf_fields),
    only_rope_kinds=("default", "longrope"),
)
