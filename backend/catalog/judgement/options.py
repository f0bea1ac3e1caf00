"""Whether a config holds only values from which transformers is known to build a model."""

from typing import Any

from backend.catalog.judgement.declared import has_declared_types, with_defaults
from backend.catalog.judgement.limits import is_count
from backend.catalog.judgement.shapes import text_config, text_kind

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
_LAYER_TYPES = ("full_attention", "sliding_attention", "linear_attention", "conv")
# transformers wants their hidden size to be a multiple of their heads, even beside a `head_dim`.
_EVEN_HEADS = ("llama", "gemma2", "gemma3_text")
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
        and _has_usual_sizes(text, kind)
        and _has_usual_layers(text)
        and _has_usual_rope(text, kind)
    )


def _has_usual_sizes(text: dict[str, Any], kind: str) -> bool:
    # The limits know the common sizes by name. A family's own can be as absurd.
    sizes = (value for field, value in text.items() if is_count(value) and not field.startswith("rope"))
    if max(sizes, default=0) > _LARGEST_USUAL_SIZE:
        return False

    padding = text.get("pad_token_id")
    vocabulary = text.get("vocab_size")
    if isinstance(padding, int) and vocabulary and not -vocabulary <= padding < vocabulary:
        return False

    hidden = text.get("hidden_size") or text.get("n_embd")
    heads = text.get("num_attention_heads") or text.get("n_head")
    shares_out_hidden = kind in _EVEN_HEADS or not (text.get("head_dim") or text.get("v_head_dim"))
    return not (shares_out_hidden and is_count(hidden) and is_count(heads) and hidden % heads)


def _has_usual_layers(text: dict[str, Any]) -> bool:
    for field in ("layer_types", "no_rope_layers"):
        listed = text.get(field)
        if listed is not None and not (
            isinstance(listed, list) and len(listed) == text.get("num_hidden_layers")
        ):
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
    if rope_type not in _ROPE_NUMBERS or (kind == "phi3" and rope_type not in ("default", "longrope")):
        return False
    if any(isinstance(value, str | dict) for key, value in rope.items() if key not in ("rope_type", "type")):
        return False
    stated = rope.keys() & {"rope_theta", "partial_rotary_factor", "original_max_position_embeddings"}
    if not all(_is_positive(rope.get(number)) for number in (*_ROPE_NUMBERS[rope_type], *stated)):
        return False
    return rope_type != "longrope" or _has_longrope_factors(rope, text)


def _has_longrope_factors(rope: dict[str, Any], text: dict[str, Any]) -> bool:
    """It needs two lists, each with a factor for every pair of dimensions that is rotated."""
    head_size = text.get("head_dim") or (text.get("hidden_size") or 0) // (
        text.get("num_attention_heads") or 1
    )
    rotated_share = rope.get("partial_rotary_factor") or text.get("partial_rotary_factor") or 1
    pairs = int(head_size * rotated_share) // 2
    return all(
        isinstance(factors, list) and len(factors) == pairs and all(map(_is_positive, factors))
        for factors in (rope.get("short_factor"), rope.get("long_factor"))
    )


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and value > 0
