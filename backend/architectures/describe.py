"""Turns a config into an `Architecture`, or says why the model needs the reference engine."""

from backend.architectures.architecture import Architecture, Attention, UnsupportedModelError
from backend.architectures.families import FAMILIES
from backend.architectures.family import Config, Family

SIZE_FIELDS = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
# Read by the shared builders, or turned by transformers into a field that is.
_SHARED_FIELDS = {
    *SIZE_FIELDS,
    "model_type",
    "head_dim",
    "hidden_act",
    "rms_norm_eps",
    "tie_word_embeddings",
    "layer_types",
    "sliding_window",
    "max_position_embeddings",
    "original_max_position_embeddings",
    "rope_parameters",
    "rope_scaling",
    "rope_theta",
    "partial_rotary_factor",
}
# Bookkeeping, options for training, and leftovers of other programs that transformers never reads.
_FIELDS_WITHOUT_EFFECT = {
    "_name_or_path",
    "architectures",
    "auto_map",
    "cache_implementation",
    "chunk_size_feed_forward",
    "dtype",
    "full_attn_mod",
    "id2label",
    "initializer_range",
    "interpolate_factor",
    "is_llama_config",
    "label2id",
    "max_sequence_length",
    "name_or_path",
    "pretraining_tp",
    "problem_type",
    "return_dict",
    "sliding_window_size",
    "torch_dtype",
    "transformers.js_config",
    "transformers_version",
    "use_cache",
}
_PREFIXES_WITHOUT_EFFECT = ("output_", "unsloth_")
_SUFFIXES_WITHOUT_EFFECT = ("_token_id", "_dropout", "_pdrop")

# What the engines' operations can compute.
_ACTIVATIONS = ("silu", "gelu_pytorch_tanh")
_ROPE_KINDS = ("default", "linear", "llama3", "yarn", "longrope")


def describe(config: Config) -> Architecture:
    """For a config that transformers has completed, as `to_dict` gives it. Raises `UnsupportedModelError`."""
    family = FAMILIES.get(config["model_type"])
    if family is None:
        raise UnsupportedModelError(f"{config['model_type']} is not a Llama-like model")
    _check_fields(config)
    if min(config[size] for size in SIZE_FIELDS) < 1:
        raise _sizes_disagree()

    architecture = family.build(config)
    for layer in architecture.layers:
        if layer.feed_forward.activation not in _ACTIVATIONS:
            raise UnsupportedModelError(f"its activation is {layer.feed_forward.activation}")
        _check_attention(layer.mixer)
    return architecture


def outline(family: Family, config: Config) -> Architecture:
    """The architecture as far as its tensors go, from a config as it is stored. It is not fit to run.

    It needs no transformers, so a list of models can ask for it. The config must state all `SIZE_FIELDS`.
    """
    fields = {size: config[size] for size in SIZE_FIELDS}
    for name, default in {"head_dim": None, **family.tensor_fields}.items():
        fields[name] = default if config.get(name) is None else config[name]
    return family.build(fields)


def _check_fields(config: Config) -> None:
    """An unknown field may switch on something that the engines would silently leave out."""
    known = _SHARED_FIELDS | _FIELDS_WITHOUT_EFFECT
    # Configs are often copied from another family's. transformers ignores such fields, and so can we.
    for family in FAMILIES.values():
        known |= family.tensor_fields.keys() | family.other_fields

    for name, value in config.items():
        is_off = value is None or value is False
        is_harmless = name.startswith(_PREFIXES_WITHOUT_EFFECT) or name.endswith(_SUFFIXES_WITHOUT_EFFECT)
        if not (is_off or is_harmless or name in known):
            raise UnsupportedModelError(f"its config has the field {name}")


def _check_attention(attention: Attention) -> None:
    """The kernels check no bounds, so sizes must agree before they see them."""
    if attention.window is not None and attention.window < 1:
        raise UnsupportedModelError("its sliding window has no size")
    if attention.head_size < 1 or attention.heads % attention.kv_heads:
        raise _sizes_disagree()

    rope = attention.rope
    if rope is None:
        return
    if rope.kind not in _ROPE_KINDS or rope.size % 2:
        raise UnsupportedModelError(f"of its {rope.kind} position encoding")
    if not 0 <= rope.size <= attention.head_size:
        raise _sizes_disagree()


def _sizes_disagree() -> UnsupportedModelError:
    return UnsupportedModelError("the sizes in its config do not fit together")
