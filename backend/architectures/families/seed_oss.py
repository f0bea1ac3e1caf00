"""Seed-OSS: Llama with one switch for the bias of queries, keys and values, and another for the output's."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import has_attention_bias
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    config = build.config
    attention = build.attention(
        window=build.same_window(None),
        rope=build.rope(),
        qkv_bias=config["attention_bias"],
        output_bias=config["attention_out_bias"],
    )
    feed_forward = build.feed_forward(bias=config["mlp_bias"])
    return build.layer(
        attention, feed_forward, feed_forward_norm=build.feed_forward_norm("post_attention_norm")
    )


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        "attention_bias": has_attention_bias(metadata),
        "attention_out_bias": metadata.has_tensor("attn_output.bias"),
        "mlp_bias": metadata.has_tensor("ffn_up.bias"),
    }


FAMILY = Family(
    model_type="seed_oss",
    build=_build,
    tensor_fields={
        "tie_word_embeddings": False,
        "head_dim": 128,
        "attention_bias": True,
        "attention_out_bias": False,
        "mlp_bias": False,
    },
    gguf=GgufConvention(names=("seed_oss",), config_fields=_gguf_fields),
)
