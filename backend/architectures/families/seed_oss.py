"""Seed-OSS: Llama with one switch for the bias of queries, keys and values, and another for the output's."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention, GgufHeader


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


def _gguf_fields(header: GgufHeader, config: Config) -> Config:
    return {
        "attention_bias": "blk.0.attn_q.bias" in header.tensors,
        "attention_out_bias": "blk.0.attn_output.bias" in header.tensors,
        "mlp_bias": "blk.0.ffn_up.bias" in header.tensors,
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
    gguf=GgufConvention(name="seed_oss", config_fields=_gguf_fields),
)
