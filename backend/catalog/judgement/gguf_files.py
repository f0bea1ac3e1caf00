"""Judges a GGUF file by its header."""

import math
from functools import cache

from backend.architectures.builders import EMBEDDING, FINAL_NORM
from backend.architectures.families import GGUF_FAMILIES
from backend.catalog.judgement.gguf_tokenizer import check_tokenizer
from backend.catalog.judgement.limits import check_sizes, is_count
from backend.catalog.judgement.outlook import Outlook
from backend.catalog.judgement.shapes import confirm_shapes
from backend.catalog.judgement.sizes import footprint_of
from backend.refusal import (
    GGUF_REMEDY,
    CannotRunError,
    impossible_value,
    lacks_weights,
    quoted,
    unreadable_field,
)
from backend.weights.gguf.header import Header
from backend.weights.gguf.layout import check_layout
from backend.weights.gguf.naming import (
    config_sizes,
    convention_of,
    family_of,
    shape_config,
    transformers_names,
)

_NEEDED_COUNTS = (
    "block_count",
    "context_length",
    "embedding_length",
    "feed_forward_length",
    "attention.head_count",
)
_OPTIONAL_COUNTS = ("attention.head_count_kv", "attention.key_length", "rope.dimension_count")


def check_architecture(architecture: str, name: str) -> None:
    if architecture not in GGUF_FAMILIES:
        raise _unsupported_kind(name, quoted(architecture))


def check_metadata(header: Header, name: str) -> None:
    """What the start of a model's first file can tell."""
    check_architecture(header.architecture, name)
    if header.architecture_field("expert_count"):
        raise _unsupported_kind(name, "mixture-of-experts")

    _check_fields(header, name)
    sizes = config_sizes(header)
    check_sizes(sizes, name)
    if header.architecture_field("rope.dimension_count", 0) > sizes["head_dim"]:
        raise impossible_value(
            name, "rope.dimension_count", header.architecture_field("rope.dimension_count")
        )

    check_tokenizer(header, name)
    _check_quantisations(header, name)


def _check_quantisations(header: Header, name: str) -> None:
    for place in header.tensors.values():
        if _block_of(place.kind) is None:
            raise CannotRunError(
                "Unsupported quantisation",
                f"{name} uses a quantisation that Caesura cannot read (GGML type {place.kind}); "
                "choose its Q8_0 or Q4_K_M version.",
            )


def judge_gguf(header: Header, name: str) -> Outlook:
    """For a header that was read from whole files."""
    check_metadata(header, name)
    check_layout(header, name)
    for tensor in (EMBEDDING.weight.gguf, FINAL_NORM.weight.gguf):
        if tensor not in header.tensors:
            raise lacks_weights(name, tensor)

    config = shape_config(header)
    config["model_type"] = family_of(header).model_type
    check_sizes(config, name)

    names = transformers_names(header)
    shapes = {}
    for tensor, place in header.tensors.items():
        if tensor.startswith("rope_") and math.prod(place.shape) > config["head_dim"]:
            raise impossible_value(name, f"the shape of {tensor}", place.shape)
        shapes[names[tensor]] = place.shape
    is_certain = confirm_shapes(config, shapes, name)
    return Outlook(footprint_of(config, header.parameters), is_certain)


def _check_fields(header: Header, name: str) -> None:
    def unreadable(field: str) -> CannotRunError:
        return unreadable_field(
            name, f"{header.architecture}.{field}", header.architecture_field(field) is None
        )

    for field in _NEEDED_COUNTS:
        if not is_count(header.architecture_field(field)):
            raise unreadable(field)
    for field in _OPTIONAL_COUNTS:
        if not is_count(header.architecture_field(field, 1)):
            raise unreadable(field)

    needed_floats = ["attention.layer_norm_rms_epsilon", *convention_of(header).required_floats]
    if header.architecture_field("rope.scaling.type") in ("linear", "yarn"):
        needed_floats.append("rope.scaling.factor")
    for field in needed_floats:
        if not isinstance(header.architecture_field(field), float):
            raise unreadable(field)


@cache
def _block_of(kind: int) -> tuple[int, int] | None:
    """The weights and the bytes in one block of a GGML type, or None if it cannot be unpacked."""
    import numpy as np
    from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize

    try:
        known = GGMLQuantizationType(kind)
        weights, stored_bytes = GGML_QUANT_SIZES[known]
        dequantize(np.zeros((1, stored_bytes), np.uint8), known)
    except (ValueError, NotImplementedError):
        return None
    return weights, stored_bytes


def _unsupported_kind(name: str, kind: str) -> CannotRunError:
    return CannotRunError(
        f"Unsupported kind: {kind}",
        f"{name} is a GGUF file of a kind that Caesura does not read ({kind}); {GGUF_REMEDY}",
    )
