"""Gemma 3's text model: Gemma 2 with normalised heads, and a RoPE of their own for the sliding layers."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import FULL_ATTENTION, SLIDING_ATTENTION, LayerBuilder, with_layer_pattern
from backend.architectures.families import gemma2
from backend.architectures.family import Config, Family, GgufConvention, GgufHeader

# transformers turns these into `layer_types` and `rope_parameters`.
_OLDER_FIELDS = {"_sliding_window_pattern", "rope_local_base_freq"}
# The published models that also see leave these out.
_DEFAULT_SIZES = {"vocab_size": 262_208, "num_attention_heads": 8, "num_key_value_heads": 4}
_LAYERS_OF_27B = 62


def _build(config: Config) -> Architecture:
    period = config["sliding_window_pattern"]
    return gemma2.gemma_decoder(with_layer_pattern(config, SLIDING_ATTENTION, period), _layer)


def _layer(build: LayerBuilder) -> Layer:
    attention = build.attention(
        window=build.window_by_layer_type(),
        rope=build.rope(by_layer_type=True),
        qkv_bias=build.config["attention_bias"],
        output_bias=build.config["attention_bias"],
        head_norms=True,
        scale=gemma2.attention_scale(build.config),
    )
    return gemma2.layer_with_four_norms(build, attention)


def _gguf_fields(header: GgufHeader, config: Config) -> Config:
    sliding_rope = {
        "rope_type": "default",
        "rope_theta": header.architecture_field("rope.freq_base_swa", 10_000.0),
    }
    return {
        **gemma2.gguf_fields(header, config, _LAYERS_OF_27B),
        "rope_parameters": {FULL_ATTENTION: config["rope_parameters"], SLIDING_ATTENTION: sliding_rope},
    }


FAMILY = Family(
    model_type="gemma3_text",
    build=_build,
    sizes=("hidden_size", "intermediate_size", "num_hidden_layers"),
    tensor_fields=gemma2.TENSOR_FIELDS | _DEFAULT_SIZES | {"sliding_window_pattern": 6},
    other_fields=gemma2.OTHER_FIELDS | _OLDER_FIELDS,
    gguf=GgufConvention(name="gemma3", config_fields=_gguf_fields),
    overflows_float16=True,
    heads_must_divide_hidden_size=True,
)
