"""Llama, and the many models that share its layout, such as SmolLM2."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import LayerBuilder, decoder
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import has_attention_bias
from backend.architectures.gguf_metadata import Metadata

# The program that trained SmolVLM wrote these into the config of its text model.
_LEFT_IN_SMOLVLM = frozenset(
    {
        "_flash_attn_2_enabled",
        "neftune_noise_alpha",
        "perceiver_config",
        "pixel_shuffle_factor",
        "pruned_heads",
    }
)


def _build(config: Config) -> Architecture:
    return decoder(config, _layer)


def _layer(build: LayerBuilder) -> Layer:
    config = build.config
    attention = build.attention(
        window=build.same_window(None),
        rope=build.rope(),
        qkv_bias=config["attention_bias"],
        output_bias=config["attention_bias"],
    )
    return build.layer(attention, build.feed_forward(bias=config["mlp_bias"]))


def gguf_fields(metadata: Metadata, config: Config) -> Config:
    return {"attention_bias": has_attention_bias(metadata), "mlp_bias": metadata.has_tensor("ffn_up.bias")}


FAMILY = Family(
    model_type="llama",
    build=_build,
    tensor_fields={"tie_word_embeddings": False, "attention_bias": False, "mlp_bias": False},
    unread_fields=_LEFT_IN_SMOLVLM,
    gguf=GgufConvention(names=("llama",), config_fields=gguf_fields, interleaves_rope=True),
    heads_must_divide_hidden_size=True,
)
