"""The transformers config that a GGUF file's metadata stands for."""

from typing import Any

from transformers import AutoConfig

from backend.catalog.judgement.gguf_files import check_metadata
from backend.weights.gguf.header import Header, TensorPlace
from backend.weights.gguf.naming import convention_of, family_of, shape_config
from backend.weights.gguf.tensors import read_floats

_USUAL_ROPE_THETA = 10_000.0


def read_config(header: Header, name: str) -> Any:
    check_metadata(header, name)
    fields = shape_config(header)
    fields["rms_norm_eps"] = header.architecture_field("attention.layer_norm_rms_epsilon")
    fields["rope_parameters"] = _rope(header, fields["head_dim"])
    # The family's default tokens would be those of another vocabulary.
    fields |= {"pad_token_id": None, "bos_token_id": None, "eos_token_id": None}
    fields |= convention_of(header).config_fields(header, fields)
    return AutoConfig.for_model(family_of(header).model_type, **fields)


def generation_config(header: Header) -> dict[str, Any]:
    """With the fields of a generation_config.json."""
    metadata = header.metadata
    return {
        "eos_token_id": [
            metadata.get("tokenizer.ggml.eos_token_id"),  # the end of the text
            metadata.get("tokenizer.ggml.eot_token_id"),  # of a turn
            metadata.get("tokenizer.ggml.eom_token_id"),  # of a message
        ],
        "temperature": metadata.get("general.sampling.temp"),
        "top_k": metadata.get("general.sampling.top_k"),
        "top_p": metadata.get("general.sampling.top_p"),
        "min_p": metadata.get("general.sampling.min_p"),
    }


def _rope(header: Header, head_size: int) -> dict[str, Any]:
    rope = {"rope_theta": header.architecture_field("rope.freq_base", _USUAL_ROPE_THETA)}
    rotated_size = header.architecture_field("rope.dimension_count", head_size)
    if rotated_size != head_size:
        rope["partial_rotary_factor"] = rotated_size / head_size
    return rope | _rope_scaling(header)


def _rope_scaling(header: Header) -> dict[str, Any]:
    original_context = header.architecture_field("rope.scaling.original_context_length")
    # Llama 3's scaling is stored as a divisor for each frequency, which holds for the whole context.
    if "rope_freqs.weight" in header.tensors:
        return _longrope(
            header, header.tensors["rope_freqs.weight"], header.architecture_field("context_length")
        )
    if "rope_factors_short.weight" in header.tensors:
        return _longrope(header, header.tensors["rope_factors_short.weight"], original_context)

    kind = header.architecture_field("rope.scaling.type")
    factor = header.architecture_field("rope.scaling.factor")
    if kind == "linear":
        return {"rope_type": kind, "factor": factor}
    if kind == "yarn":
        return {"rope_type": kind, "factor": factor, "original_max_position_embeddings": original_context}
    return {"rope_type": "default"}


def _longrope(header: Header, divisors: TensorPlace, context_length: int | None) -> dict[str, Any]:
    """The one kind of RoPE in transformers that takes a divisor for each frequency."""
    factors = read_floats(divisors).tolist()
    return {
        "rope_type": "longrope",
        "original_max_position_embeddings": context_length,
        "factor": 1.0,
        "attention_factor": header.architecture_field("rope.scaling.attn_factor", 1.0),
        "short_factor": factors,
        "long_factor": factors,
    }
