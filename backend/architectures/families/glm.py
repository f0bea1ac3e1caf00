"""GLM-4 as first published, and GLM-Edge: gate and up are stored fused, and RoPE turns neighbours."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import has_attention_bias
from backend.architectures.gguf.rope import rotated_share
from backend.architectures.gguf_metadata import Metadata
from backend.architectures.neighbour_rope import with_neighbour_rope


def _build(config: Config) -> Architecture:
    return decoder(config, plain_layer)


def plain_layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.same_window(None),
        rope=build.rope(may_be_partial=True),
        qkv_bias=build.config["attention_bias"],
    )
    feed_forward = build.feed_forward(fused_as=build.module("mlp.gate_up_proj", "ffn_up"))
    return build.layer(with_neighbour_rope(attention), feed_forward)


def gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {**rotated_share(config), "attention_bias": has_attention_bias(metadata)}


FAMILY = Family(
    model_type="glm",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "head_dim": 128, "attention_bias": True},
    overflows_float16=True,
    gguf=GgufConvention(names=("chatglm",), config_fields=gguf_fields),
)
