"""Granite: Llama with a multiplier for the embedding, the scores, each residual update and the logits."""

from collections.abc import Callable

from backend.architectures.architecture import Architecture, FeedForward, Layer, Rope
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.families import llama
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf_metadata import Metadata

MULTIPLIERS = frozenset(
    {"embedding_multiplier", "residual_multiplier", "attention_multiplier", "logits_scaling"}
)


def _build(config: Config) -> Architecture:
    return granite_decoder(config, _layer)


def granite_decoder(config: Config, build_layer: Callable[[LayerBuilder], Layer]) -> Architecture:
    return decoder(
        config,
        build_layer,
        embedding_scale=config.get("embedding_multiplier") or 1,
        logit_scale=1 / (config.get("logits_scaling") or 1),
    )


def _layer(build: LayerBuilder) -> Layer:
    return granite_layer(build, build.feed_forward(bias=build.config["mlp_bias"]), build.rope())


def granite_layer(build: LayerBuilder, feed_forward: FeedForward, rope: Rope | None) -> Layer:
    config = build.config
    attention = build.attention(
        window=build.same_window(None),
        rope=rope,
        qkv_bias=config["attention_bias"],
        output_bias=config["attention_bias"],
        scale=config.get("attention_multiplier"),
    )
    return build.layer(attention, feed_forward, residual_scale=config.get("residual_multiplier") or 1)


def gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {
        **llama.gguf_fields(metadata, config),
        # In Granite 4.0 the metadata has the size of an expert, even if there are none.
        "intermediate_size": metadata.columns_of("ffn_down.weight") or config["intermediate_size"],
        "embedding_multiplier": metadata.number("embedding_scale", 1.0),
        "residual_multiplier": metadata.number("residual_scale", 1.0),
        "attention_multiplier": metadata.number("attention.scale"),
        "logits_scaling": metadata.number("logit_scale", 1.0),
    }


FAMILY = Family(
    model_type="granite",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "attention_bias": False, "mlp_bias": False},
    other_fields=MULTIPLIERS,
    gguf=GgufConvention(names=("granite",), config_fields=gguf_fields, interleaves_rope=True),
    overflows_float16=True,
)
