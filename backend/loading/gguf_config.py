"""The transformers config that a GGUF file's metadata stands for."""

from typing import Any

from transformers import AutoConfig

from backend.catalog.judgement.gguf_files import check_metadata
from backend.weights.gguf.header import Header
from backend.weights.gguf.naming import family_of, shape_config
from backend.weights.gguf.tensors import read_floats


def read_config(header: Header, name: str) -> Any:
    check_metadata(header, name)
    family = family_of(header)
    assert family.gguf is not None
    fields = shape_config(header)
    fields["rms_norm_eps"] = header.own("attention.layer_norm_rms_epsilon")
    fields["rope_parameters"] = _rope(header, fields["head_dim"])
    fields |= dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"))
    fields |= family.gguf.config_fields(header, fields)
    return AutoConfig.for_model(family.model_type, **fields)


def generation_config(header: Header) -> dict[str, Any]:
    metadata = header.metadata
    ends = [metadata.get(f"tokenizer.ggml.{end}_token_id") for end in ("eos", "eot", "eom")]
    sampling = {"temperature": "temp", "top_k": "top_k", "top_p": "top_p", "min_p": "min_p"}
    return {"eos_token_id": ends} | {
        ours: metadata.get(f"general.sampling.{key}") for ours, key in sampling.items()
    }


def _rope(header: Header, head_size: int) -> dict[str, Any]:
    own = header.own
    kind = header.own("rope.scaling.type")
    rope = {"rope_type": "default", "rope_theta": own("rope.freq_base", 10_000.0)}
    original = {"original_max_position_embeddings": own("rope.scaling.original_context_length")}
    if (rotated := own("rope.dimension_count", head_size)) != head_size:
        rope["partial_rotary_factor"] = rotated / head_size
    # Llama 3's scaling comes as a divisor for each frequency, which is what LongRoPE takes too.
    if place := header.tensors.get("rope_freqs.weight") or header.tensors.get("rope_factors_short.weight"):
        divisors = read_floats(place).tolist()
        if "rope_freqs.weight" in header.tensors:
            original = dict.fromkeys(original, own("context_length"))
        scales = {"factor": 1.0, "attention_factor": own("rope.scaling.attn_factor", 1.0)}
        return (
            rope
            | original
            | scales
            | {"rope_type": "longrope", "short_factor": divisors, "long_factor": divisors}
        )
    if kind in ("linear", "yarn"):
        return (
            rope
            | {"rope_type": kind, "factor": own("rope.scaling.factor")}
            | (original if kind == "yarn" else {})
        )
    return rope
