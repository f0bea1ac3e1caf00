"""A Llama-like model, described once for every fast engine.

Anything that is not understood here raises `UnsupportedModelError`, and goes to the reference engine.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.architectures.architecture import UnsupportedModelError
from backend.errors import CaesuraError

_GEMMAS = ("gemma", "gemma2", "gemma3_text")
_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "phi3", "granite", "smollm3", *_GEMMAS)
_UNDERSTOOD = re.compile(
    r"model_type|vocab_size|(hidden|intermediate)_size|num_(hidden_layers|attention_heads|key_value_heads)"
    r"|head_dim|hidden_act(ivation)?|(original_)?max_position_embeddings|rms_norm_eps|tie_word_embeddings"
    r"|rope_(parameters|theta|scaling|local_base_freq)|partial_rotary_factor|no_rope_layer(s|_interval)"
    r"|(attention|mlp)_bias|(use_)?sliding_window(_size)?|_?sliding_window_pattern|max_window_layers|layer_types"
    r"|(embedding|residual|attention)_multiplier|logits_scaling|query_pre_attn_scalar|(attn|final)_logit_softcapping"
)
_WITHOUT_EFFECT = re.compile(
    r"architectures|auto_map|(torch_)?dtype|_?name_or_path|transformers(_version|\.js_config)|unsloth_\w+"
    r"|\w+_token_id|initializer_range|\w+_(dropout|pdrop)|use_cache|cache_implementation|pretraining_tp"
    r"|full_attn_mod|interpolate_factor|max_sequence_length"
    r"|is_llama_config|id2label|label2id|return_dict|output_\w+|problem_type|chunk_size_feed_forward"
)
_ROPE_TYPES = ("default", "linear", "llama3", "yarn", "longrope")


@dataclass(frozen=True)
class Rope:
    frequencies: NDArray[np.float32]
    scale: float


@dataclass(frozen=True)
class Layer:
    window: int  # 0 for full attention
    rope: int  # an index into `Description.ropes`, or -1 for none


@dataclass(frozen=True, kw_only=True)
class Description:
    vocabulary: int
    hidden: int
    intermediate: int
    heads: int
    key_heads: int
    head_size: int
    layers: list[Layer]
    ropes: list[Rope]
    epsilon: float
    uses_gelu: bool
    tied_embeddings: bool
    fused_projections: bool  # Phi-3 stores query, key and value as one tensor, and gate and up as another
    attention_bias: bool
    output_bias: bool
    mlp_bias: bool
    head_norms: bool
    output_norms: bool
    norm_offset: float
    embedding_scale: float
    residual_scale: float
    attention_scale: float
    attention_cap: float
    logit_scale: float
    logit_cap: float

    def __post_init__(self) -> None:
        """The kernels check no bounds, so sizes must agree before they see them."""
        sizes = (self.vocabulary, self.hidden, self.intermediate, self.heads, self.key_heads, self.head_size)
        rotated = {2 * len(rope.frequencies) for rope in self.ropes}
        if min(*sizes, len(self.layers)) < 1 or self.heads % self.key_heads or max(rotated) > self.head_size:
            raise UnsupportedModelError("the sizes in its config do not fit together")

    def check_tokens(self, tokens: Sequence[int]) -> None:
        if not 0 <= min(tokens) <= max(tokens) < self.vocabulary:
            raise CaesuraError(
                "The model's tokenizer has tokens that its weights lack; choose another model."
            )


def describe(config: Any) -> Description:
    family = config.model_type
    fields = config.to_dict()
    if family not in _FAMILIES:
        raise UnsupportedModelError(f"{family} is not a Llama-like model")
    for name, value in fields.items():
        is_off = value is None or value is False
        if not (is_off or _UNDERSTOOD.fullmatch(name) or _WITHOUT_EFFECT.fullmatch(name)):
            raise UnsupportedModelError(f"its config has the field {name}")

    def option(name: str, default: Any, *families: str) -> Any:
        """transformers ignores a field that the family does not have, so we must too."""
        return (fields.get(name) or default) if family in families else default

    activation = fields["hidden_activation" if family in _GEMMAS[1:] else "hidden_act"]
    if activation not in ("silu", "gelu_pytorch_tanh"):
        raise UnsupportedModelError(f"its activation is {activation}")
    head_size = fields.get("head_dim") or config.hidden_size // config.num_attention_heads
    layers, ropes = _layers_and_ropes(config, head_size)
    has_bias = option("attention_bias", False, "llama", "qwen3", "granite", "smollm3", *_GEMMAS)
    attention_size = option("query_pre_attn_scalar", head_size, *_GEMMAS[1:])
    return Description(
        vocabulary=config.vocab_size,
        hidden=config.hidden_size,
        intermediate=config.intermediate_size,
        heads=config.num_attention_heads,
        key_heads=config.num_key_value_heads,
        head_size=head_size,
        layers=layers,
        ropes=ropes,
        epsilon=config.rms_norm_eps,
        uses_gelu=activation != "silu",
        tied_embeddings=bool(fields.get("tie_word_embeddings")),
        fused_projections=family == "phi3",
        attention_bias=has_bias or family == "qwen2",
        output_bias=has_bias,
        mlp_bias=option("mlp_bias", False, "llama", "granite", "smollm3"),
        head_norms=family in ("qwen3", "gemma3_text"),
        output_norms=family in _GEMMAS[1:],
        norm_offset=float(family in _GEMMAS),
        embedding_scale=config.hidden_size**0.5
        if family in _GEMMAS
        else option("embedding_multiplier", 1, "granite"),
        residual_scale=option("residual_multiplier", 1, "granite"),
        attention_scale=option("attention_multiplier", attention_size**-0.5, "granite"),
        attention_cap=option("attn_logit_softcapping", 0, "gemma2"),
        logit_scale=1 / option("logits_scaling", 1, "granite"),
        logit_cap=option("final_logit_softcapping", 0, *_GEMMAS[1:]),
    )


def _layers_and_ropes(config: Any, head_size: int) -> tuple[list[Layer], list[Rope]]:
    family = config.model_type
    count = config.num_hidden_layers
    if family in ("qwen2", "qwen3", "smollm3", *_GEMMAS[1:]):
        kinds = config.layer_types
    else:
        slides = family in ("mistral", "phi3") and config.sliding_window
        kinds = ["sliding_attention" if slides else "full_attention"] * count
        if getattr(config, "layer_types", None) not in (None, kinds):
            raise UnsupportedModelError("its config has the field layer_types")
    if unknown := set(kinds) - {"full_attention", "sliding_attention"}:
        raise UnsupportedModelError(f"it has {min(unknown)} layers")
    if "sliding_attention" in kinds and (config.sliding_window or 0) < 1:
        raise UnsupportedModelError("its sliding window has no size")
    rope_kinds = sorted(set(kinds)) if family == "gemma3_text" else [None]
    uses_rope = config.no_rope_layers if family == "smollm3" else [True] * count  # 1 means "has RoPE"
    layers = [
        Layer(
            window=config.sliding_window if kind == "sliding_attention" else 0,
            rope=(rope_kinds.index(kind) if kind in rope_kinds else 0) if rotates else -1,
        )
        for kind, rotates in zip(kinds, uses_rope, strict=False)
    ]
    return layers, [_rope(config, kind, head_size) for kind in rope_kinds]


def _rope(config: Any, layer_kind: str | None, head_size: int) -> Rope:
    parameters = config.rope_parameters[layer_kind] if layer_kind else config.rope_parameters
    kind = parameters["rope_type"]
    share = parameters.get("partial_rotary_factor") or 1
    if kind not in _ROPE_TYPES or (share != 1 and config.model_type != "phi3") or int(head_size * share) % 2:
        raise UnsupportedModelError(f"of its {kind} position encoding")
    if kind == "default":
        size = int(head_size * share)
        return Rope((parameters["rope_theta"] ** -(np.arange(0, size, 2) / size)).astype(np.float32), 1.0)
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    frequencies, scale = ROPE_INIT_FUNCTIONS[kind](config, layer_type=layer_kind)
    return Rope(frequencies.numpy(), scale)
