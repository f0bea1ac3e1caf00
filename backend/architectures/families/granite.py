"""Granite: Llama with a multiplier for the embedding, the scores, each residual update and the logits."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.families import llama
from backend.architectures.family import Config, Family, GgufConvention, GgufHeader


def _build(config: Config) -> Architecture:
    return decoder(
        config,
        _layer,
        embedding_scale=config.get("embedding_multiplier") or 1,
        logit_scale=1 / (config.get("logits_scaling") or 1),
    )


def _layer(build: LayerBuilder) -> Layer:
    config = build.config
    attention = build.attention(
        window=build.same_window(None),
        rope=build.rope(),
        qkv_bias=config["attention_bias"],
        output_bias=config["attention_bias"],
        scale=config.get("attention_multiplier"),
    )
    feed_forward = build.feed_forward(bias=config["mlp_bias"])
    return build.layer(attention, feed_forward, residual_scale=config.get("residual_multiplier") or 1)


def _gguf_fields(header: GgufHeader, config: Config) -> Config:
    return {
        **llama.gguf_fields(header, config),
        "embedding_multiplier": header.architecture_field("embedding_scale", 1.0),
        "residual_multiplier": header.architecture_field("residual_scale", 1.0),
        "attention_multiplier": header.architecture_field("attention.scale"),
        "logits_scaling": header.architecture_field("logit_scale", 1.0),
    }


FAMILY = Family(
    model_type="granite",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "attention_bias": False, "mlp_bias": False},
    other_fields=frozenset(
        {"embedding_multiplier", "residual_multiplier", "attention_multiplier", "logits_scaling"}
    ),
    gguf=GgufConvention(
        name="granite",
        config_fields=_gguf_fields,
        required_floats=("attention.scale",),
        interleaves_rope=True,
    ),
    overflows_float16=True,
)
