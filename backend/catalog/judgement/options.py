"""Whether a config holds only values from which transformers is known to build a model."""

from collections.abc import Collection
from typing import Any

from backend.architectures.families import FAMILIES
from backend.catalog.judgement.configs import text_config, text_kind
from backend.catalog.judgement.declared import has_declared_types, with_defaults
from backend.catalog.judgement.limits import is_count

_LARGEST_USUAL_SIZE = 100_000_000
_ACTIVATIONS = (None, "silu", "swish", "relu", "gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh")
_FLOAT_FORMATS = (None, "float32", "float16", "bfloat16")
_CHOICES = {
    "hidden_act": _ACTIVATIONS,
    "hidden_activation": _ACTIVATIONS,
    "activation_function": _ACTIVATIONS,
    "dtype": _FLOAT_FORMATS,
    "torch_dtype": _FLOAT_FORMATS,
    "return_dict": (None, True),
    "output_attentions": (None, False),
    "add_cross_attention": (None, False),
}
_POSITIVE = (
    "rope_theta",
    "rope_local_base_freq",
    "partial_rotary_factor",
    "head_dim",
    "max_position_embeddings",
    "num_key_value_heads",
    "query_pre_attn_scalar",
    "n_head",
)
_LAYER_TYPES = ("full_attention", "sliding_attention", "attention", "linear_attention", "conv")
# Each type of RoPE, with the numbers that it cannot do without.
_ROPE_NUMBERS = {
    "default": (),
    "proportional": (),
    "longrope": (),
    "linear": ("factor",),
    "dynamic": ("factor",),
    "yarn": ("factor",),
    "llama3": ("factor", "low_freq_factor", "high_freq_factor"),
}


def has_usual_options(config: dict[str, Any]) -> bool:
    """For a kind that the tests load. A field that is left out counts with its default."""
    kind = text_kind(config)
    stated = text_config(config)
    if not (has_declared_types(config, config["model_type"]) and has_declared_types(stated, kind)):
        return False
    text = with_defaults(stated, kind)
    return (
        all(text.get(field) in choices for field, choices in _CHOICES.items())
        and all(text.get(field) is None or _is_positive(text[field]) for field in _POSITIVE)
        and _has_usual_sizes(text)
        and _has_possible_padding(text)
        and _heads_divide_hidden_size(text, kind)
        and _has_usual_layers(text)
        and _has_usual_rope(text, kind)
    )


def _has_usual_sizes(text: dict[str, Any]) -> bool:
    """`limits` knows only the common sizes, by their names. One that a single kind has can be absurd too."""
    sizes = (value for field, value in text.items() if is_count(value) and not field.startswith("rope"))
    return max(sizes, default=0) <= _LARGEST_USUAL_SIZE


def _has_possible_padding(text: dict[str, Any]) -> bool:
    """It is an index into the embedding, which may count from the end."""
    padding = text.get("pad_token_id")
    vocabulary_size = text.get("vocab_size")
    if not (isinstance(padding, int) and vocabulary_size):
        return True
    return bool(-vocabulary_size <= padding < vocabulary_size)


def _heads_divide_hidden_size(text: dict[str, Any], kind: str) -> bool:
    """True also where they need not: most kinds do not ask for it if the config states a head's size."""
    family = FAMILIES.get(kind)
    always_must = family is not None and family.heads_must_divide_hidden_size
    states_head_size = text.get("head_dim") or text.get("v_head_dim")
    if states_head_size and not always_must:
        return True

    hidden_size = text.get("hidden_size") or text.get("n_embd")
    heads = text.get("num_attention_heads") or text.get("n_head")
    if not (is_count(hidden_size) and is_count(heads)):
        return True
    return hidden_size % heads == 0


def _has_usual_layers(text: dict[str, Any]) -> bool:
    for field in ("layer_types", "no_rope_layers"):
        listed = text.get(field)
        has_one_for_each_layer = isinstance(listed, list) and len(listed) == text.get("num_hidden_layers")
        if listed is not None and not has_one_for_each_layer:
            return False

    layer_types = text.get("layer_types") or []
    if "sliding_attention" in layer_types and not is_count(text.get("sliding_window")):
        return False
    return all(layer_type in _LAYER_TYPES for layer_type in layer_types)


def _has_usual_rope(text: dict[str, Any], kind: str) -> bool:
    rope = text.get("rope_scaling") or text.get("rope_parameters") or {}
    if not isinstance(rope, dict):
        return False
    is_by_layer_type = bool(rope) and all(key in _LAYER_TYPES for key in rope)
    ropes = rope.values() if is_by_layer_type else [rope]
    return all(isinstance(each, dict) and _is_whole_rope(each, text, kind) for each in ropes)


def _is_whole_rope(rope: dict[str, Any], text: dict[str, Any], kind: str) -> bool:
    rope_type = str(rope.get("rope_type", rope.get("type", "default")))
    if rope_type not in _rope_types_of(kind):
        return False

    values = (value for key, value in rope.items() if key not in ("rope_type", "type"))
    if any(isinstance(value, str | dict) for value in values):
        return False

    stated = rope.keys() & {"rope_theta", "partial_rotary_factor", "original_max_position_embeddings"}
    must_be_positive = (*_ROPE_NUMBERS[rope_type], *stated)
    if not all(_is_positive(rope.get(number)) for number in must_be_positive):
        return False
    return rope_type != "longrope" or _has_longrope_factors(rope, text)


def _rope_types_of(kind: str) -> Collection[str]:
    family = FAMILIES.get(kind)
    if family and family.only_rope_kinds:
        return _ROPE_NUMBERS.keys() & family.only_rope_kinds
    return _ROPE_NUMBERS


def _has_longrope_factors(rope: dict[str, Any], text: dict[str, Any]) -> bool:
    """It needs two lists, each with a factor for every pair of dimensions that is rotated."""
    hidden_size = text.get("hidden_size") or 0
    heads = text.get("num_attention_heads") or 1
    head_size = text.get("head_dim") or hidden_size // heads
    rotated_share = rope.get("partial_rotary_factor") or text.get("partial_rotary_factor") or 1
    pairs = int(head_size * rotated_share) // 2
    return _are_factors(rope.get("short_factor"), pairs) and _are_factors(rope.get("long_factor"), pairs)


def _are_factors(factors: object, count: int) -> bool:
    return isinstance(factors, list) and len(factors) == count and all(map(_is_positive, factors))


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and value > 0
