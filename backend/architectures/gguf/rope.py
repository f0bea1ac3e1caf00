"""transformers' `rope_parameters`, from a GGUF file's metadata."""

from collections.abc import Mapping, Sequence
from typing import Any

from backend.architectures.builders import FULL_ATTENTION, SLIDING_ATTENTION
from backend.architectures.gguf_metadata import Metadata

# Each holds a divisor for every frequency.
_DIVISORS = "rope_freqs.weight"
_SHORT_CONTEXT_DIVISORS = "rope_factors_short.weight"
ROPE_TENSORS = (_DIVISORS, _SHORT_CONTEXT_DIVISORS, "rope_factors_long.weight")

USUAL_THETA = 10_000.0
_STILL = 1e20  # a divisor above this stands for a pair of dimensions that does not turn
_YARN_OPTIONS = {
    "beta_fast": "rope.scaling.yarn_beta_fast",
    "beta_slow": "rope.scaling.yarn_beta_slow",
    "attention_factor": "rope.scaling.yarn_attn_factor",
    "mscale_all_dim": "rope.scaling.yarn_log_multiplier",
}


def rope_parameters(metadata: Metadata, head_size: int) -> dict[str, Any]:
    rope = {"rope_theta": metadata.number("rope.freq_base", USUAL_THETA)}
    rotated_size = metadata.count("rope.dimension_count", head_size)
    if rotated_size != head_size:
        rope["partial_rotary_factor"] = rotated_size / max(1, head_size)
    return rope | _scaling(metadata)


def rotated_share(config: Mapping[str, Any]) -> dict[str, float]:
    """For a family in which transformers turns only part of a head, unless it is told otherwise."""
    return {"partial_rotary_factor": config["rope_parameters"].get("partial_rotary_factor", 1.0)}


def rope_by_layer_type(
    metadata: Metadata, full: Mapping[str, Any], usual_sliding_theta: float = USUAL_THETA
) -> dict[str, Any]:
    """The sliding layers have a base of their own, and are never scaled."""
    theta = metadata.number("rope.freq_base_swa", usual_sliding_theta)
    return {FULL_ATTENTION: full, SLIDING_ATTENTION: {"rope_type": "default", "rope_theta": theta}}


def proportional_rope(metadata: Metadata, plain: Mapping[str, Any]) -> dict[str, Any]:
    """For a family that leaves the slowest pairs of a head still."""
    share = plain.get("partial_rotary_factor", 1.0)
    if divisors := metadata.rope_tensors.get(_DIVISORS):
        share = sum(divisor < _STILL for divisor in divisors) / len(divisors)
    return {"rope_type": "proportional", "rope_theta": plain["rope_theta"], "partial_rotary_factor": share}


def _scaling(metadata: Metadata) -> dict[str, Any]:
    context = metadata.count("context_length")
    original_context = metadata.count("rope.scaling.original_context_length", context)
    # Llama 3's scaling is stored as divisors, which hold for the whole context.
    if _DIVISORS in metadata.rope_tensors:
        return _longrope(metadata, metadata.rope_tensors[_DIVISORS], context)
    if _SHORT_CONTEXT_DIVISORS in metadata.rope_tensors:
        return _longrope(metadata, metadata.rope_tensors[_SHORT_CONTEXT_DIVISORS], original_context)

    has_factor = metadata.number("rope.scaling.factor", 0) > 0
    kind = metadata.text("rope.scaling.type", "linear" if has_factor else "none")
    if kind == "linear":
        return {"rope_type": kind, "factor": metadata.number("rope.scaling.factor")}
    if kind == "yarn":
        return _yarn(metadata, original_context)
    return {"rope_type": "default"}


def _yarn(metadata: Metadata, original_context: int) -> dict[str, Any]:
    rope = {
        "rope_type": "yarn",
        "factor": metadata.number("rope.scaling.factor"),
        "original_max_position_embeddings": original_context,
        "truncate": metadata.flag("rope.scaling.yarn_truncate", True),
    }
    for name, key in _YARN_OPTIONS.items():
        if value := metadata.number(key, 0):
            rope[name] = value
    if "mscale_all_dim" in rope:
        rope["mscale"] = 1.0  # no file states it, and llama.cpp takes it to be this
    return rope


def _longrope(metadata: Metadata, divisors: Sequence[float], context: int) -> dict[str, Any]:
    """The one kind of RoPE in transformers that takes a divisor for each frequency."""
    return {
        "rope_type": "longrope",
        "original_max_position_embeddings": context,
        "factor": 1.0,
        "attention_factor": metadata.number("rope.scaling.attn_factor", 1.0),
        "short_factor": list(divisors),
        "long_factor": list(divisors),
    }
