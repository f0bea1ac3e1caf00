"""Gemma 3's text model: Gemma 2 with normalised heads, and a RoPE of their own for the sliding layers."""

from backend.architectures.architecture import Architecture, Layer
from backend.architectures.builders import SLIDING_ATTENTION, LayerBuilder, with_layer_pattern
from backend.architectures.families import gemma2
from backend.architectures.family import Config, Family, GgufConvention
from backend.architectures.gguf.fields import window_fields
from backend.architectures.gguf.rope import rope_by_layer_type
from backend.architectures.gguf_metadata import Metadata

# transformers turns these into `layer_types` and `rope_parameters`.
_OLDER_FIELDS = {"_sliding_window_pattern", "rope_local_base_freq"}
# The published models that also see leave these out.
_DEFAULT_SIZES = {"vocab_size": 262_208, "num_attention_heads": 8, "num_key_value_heads": 4}
_PERIOD = 6  # of the layer types
_LAYERS_OF_1B = 26
_LAYERS_OF_27B = 62
_SCALED_CONTEXT = 131_072  # the models that reach this far have a scaled RoPE
# Only Ollama's converter writes these.
_OLLAMA_KEYS = ("mm.tokens_per_image", "vision.block_count", "rope.global.freq_base", "rope.local.freq_base")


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


def _is_from_ollama(metadata: Metadata) -> bool:
    return any(key in metadata.values for key in _OLLAMA_KEYS)


def _ollama_keys(metadata: Metadata) -> Config:
    """Ollama's files leave out what is the same in all of Google's models."""
    if not _is_from_ollama(metadata):
        return {}
    keys = {
        "attention.layer_norm_rms_epsilon": 1e-6,
        "rope.freq_base": metadata.number("rope.global.freq_base", 1e6),
        "rope.freq_base_swa": metadata.values.get("rope.local.freq_base"),
        "rope.scaling.yarn_beta_fast": metadata.values.get("rope.scaling.beta_fast"),
        "rope.scaling.yarn_beta_slow": metadata.values.get("rope.scaling.beta_slow"),
    }
    if metadata.count("context_length") >= _SCALED_CONTEXT:
        keys |= {"rope.scaling.type": "linear", "rope.scaling.factor": 8.0}
    return keys


def _gguf_fields(metadata: Metadata, config: Config) -> Config:
    fields = {
        **gemma2.gguf_score_fields(metadata, config, _LAYERS_OF_27B),
        **window_fields(metadata, _PERIOD),
        "rope_parameters": rope_by_layer_type(metadata, config["rope_parameters"]),
    }
    if _is_from_ollama(metadata) and metadata.layer_count == _LAYERS_OF_1B:
        fields["final_logit_softcapping"] = None  # its file states a cap that the model does not have
    return fields


FAMILY = Family(
    model_type="gemma3_text",
    build=_build,
    sizes=("hidden_size", "intermediate_size", "num_hidden_layers"),
    tensor_fields=gemma2.TENSOR_FIELDS | _DEFAULT_SIZES | {"sliding_window_pattern": _PERIOD},
    other_fields=gemma2.OTHER_FIELDS | _OLDER_FIELDS,
    gguf=GgufConvention(names=("gemma3",), missing_keys=_ollama_keys, config_fields=_gguf_fields),
    overflows_float16=True,
    heads_must_divide_hidden_size=True,
)
