"""SmolLM3: Llama in which some layers, usually every fourth, have no position encoding."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf_metadata import Metadata


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    config = build.config
    attention = build.attention(
        window=build.window_by_layer_type(),
        rope=build.rope() if _has_rope(build) else None,
        qkv_bias=config["attention_bias"],
        output_bias=config["attention_bias"],
    )
    return build.layer(attention, build.feed_forward(bias=config["mlp_bias"]))


def _has_rope(build: LayerBuilder) -> bool:
    # Despite the field's name, a 1 in it means that the layer does have RoPE.
    flags = build.config.get("no_rope_layers")
    return not flags or bool(flags[build.index])


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    has_rope = metadata.by_layer("attention.rope_pattern")
    return {"no_rope_layers": [int(flag) for flag in has_rope] if has_rope else None}


FAMILY = Family(
    model_type="smollm3",
    build=_build,
    tensor_fields={"tie_word_embeddings": True, "attention_bias": False, "mlp_bias": False},
    other_fields=frozenset({"no_rope_layers", "no_rope_layer_interval", "use_sliding_window"}),
    gguf=GgufConvention(names=("smollm3",), config_fields=_gguf_fields, interleaves_rope=True),
)
