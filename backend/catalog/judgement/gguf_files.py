"""Judges a GGUF file by its header."""

import math
from functools import cache

from backend.architectures.builders import EMBEDDING, FINAL_NORM
from backend.architectures.families import GGUF_FAMILIES
from backend.architectures.gguf_tokenizers import BYTE_PAIRS, SENTENCEPIECE, SPLITS
from backend.catalog.judgement.limits import check_sizes, is_count
from backend.catalog.judgement.outlook import Outlook
from backend.catalog.judgement.shapes import confirm_shapes
from backend.catalog.judgement.sizes import footprint_of
from backend.refusal import CannotRunError, damaged, impossible_value, lacks_weights, quoted
from backend.weights.gguf.header import Header
from backend.weights.gguf.naming import (
    config_sizes,
    convention_of,
    family_of,
    shape_config,
    transformers_names,
)

_REMEDY = "use its safetensors version, or run it in llama.cpp or Ollama and add that as a server."
_NEEDED_COUNTS = (
    "block_count",
    "context_length",
    "embedding_length",
    "feed_forward_length",
    "attention.head_count",
)
_OPTIONAL_COUNTS = ("attention.head_count_kv", "attention.key_length", "rope.dimension_count")
_LONGEST_TOKEN = 4096  # characters; building a tokenizer tries every cut of every token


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
    _check_lengths(header, name)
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


def check_tokenizer(header: Header, name: str) -> None:
    model = header.metadata.get("tokenizer.ggml.model")
    split = str(header.metadata.get("tokenizer.ggml.pre", "default"))
    tokens = header.metadata.get("tokenizer.ggml.tokens")
    if not (isinstance(tokens, list) and tokens and isinstance(tokens[0], str)):
        raise CannotRunError("No tokenizer", f"{name} lacks its tokenizer; use its safetensors version.")
    is_known = model == SENTENCEPIECE or (model == BYTE_PAIRS and split in SPLITS)
    if not is_known:
        raise CannotRunError(
            "Unsupported tokenizer",
            f"{name} has a tokenizer that Caesura does not know ({quoted(model)}, {quoted(split)}); "
            + _REMEDY,
        )

    longest = max(map(len, tokens))
    if longest > _LONGEST_TOKEN:
        raise impossible_value(name, "the length of a token", longest)

    scores = header.metadata.get("tokenizer.ggml.scores")
    has_scores = isinstance(scores, tuple) and len(scores) == len(tokens)
    if model == SENTENCEPIECE and not has_scores:
        raise _unreadable_field(name, "tokenizer.ggml.scores", is_missing=scores is None)

    for field in ("tokenizer.ggml.bos_token_id", "tokenizer.ggml.eos_token_id"):
        if header.metadata.get(field, 0) not in range(len(tokens)):
            raise impossible_value(name, field, header.metadata[field])


def _check_fields(header: Header, name: str) -> None:
    def unreadable(field: str) -> CannotRunError:
        return _unreadable_field(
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


def _check_lengths(header: Header, name: str) -> None:
    paths = {place.path for place in header.tensors.values()}
    file_sizes = {path: path.stat().st_size for path in paths}
    for place in header.tensors.values():
        block = _block_of(place.kind)
        assert block is not None  # `check_metadata` has refused the others
        block_weights, block_bytes = block
        tensor_bytes = math.prod(place.shape) // block_weights * block_bytes
        if place.start + tensor_bytes > file_sizes[place.path]:
            raise damaged(name, f"{place.path.name} is cut short")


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
        f"{name} is a GGUF file of a kind that Caesura does not read ({kind}); {_REMEDY}",
    )


def _unreadable_field(name: str, field: str, is_missing: bool) -> CannotRunError:
    if is_missing:
        fault = f"without {field}, which Caesura needs"
    else:
        fault = f"that gives {field} in a form that Caesura does not read"
    return CannotRunError("Unsupported metadata", f"{name} is a GGUF file {fault}; {_REMEDY}")
