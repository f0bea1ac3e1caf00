"""Whether a model's tensors are those that its config describes."""

from typing import Any

from backend.architectures.architecture import Architecture, UnsupportedModelError
from backend.architectures.builders import EMBEDDING, HEAD
from backend.architectures.describe import can_outline, family_of, outline
from backend.architectures.tensors import Shape, stored_shapes
from backend.catalog.judgement.configs import text_config
from backend.catalog.judgement.limits import is_count
from backend.catalog.judgement.rough_shapes import roughly_agree
from backend.refusal import impossible_value, lacks_weights, wrong_shape
from backend.weights.spelling import as_stored, expected_shapes, text_tensors

_HEAD = HEAD.weight.safetensors
_BODY = "model."  # transformers finds a tensor with this prefix or without it


def outline_of(config: dict[str, Any], stores_head: bool | None = None) -> Architecture | None:
    """None if the model is of no family, or its config does not tell enough."""
    family = family_of(config)
    if family is None or not can_outline(family, config):
        return None
    try:
        return outline(family, config, stores_head=stores_head)
    except UnsupportedModelError:
        return None


def has_head(stored: dict[str, Shape]) -> bool:
    return _HEAD in text_tensors(stored)


def confirm_shapes(config: dict[str, Any], stored: dict[str, Shape], name: str) -> bool:
    """Raises where the two are sure to differ, and gives False where only loading could tell."""
    if family_of(config) is None:
        return roughly_agree(config, stored)

    shapes = {_full_name(tensor): shape for tensor, shape in text_tensors(stored).items()}
    architecture = outline_of(config, has_head(stored))
    if architecture is None or not _has_the_usual_names(architecture, shapes):
        return False
    _check_heads(text_config(config), name)
    _check_tensors(architecture, shapes, name)
    return True


def _full_name(tensor: str) -> str:
    return tensor if tensor == _HEAD else _BODY + tensor.removeprefix(_BODY)


def _has_the_usual_names(architecture: Architecture, shapes: dict[str, Shape]) -> bool:
    return stored_shapes([architecture.final_norm.weight]).keys() <= shapes.keys()


def _check_heads(text: dict[str, Any], name: str) -> None:
    heads = text.get("num_attention_heads")
    kv_heads = text.get("num_key_value_heads")
    if is_count(heads) and is_count(kv_heads) and heads % kv_heads:
        raise impossible_value(name, "num_key_value_heads", kv_heads)


def _check_tensors(architecture: Architecture, shapes: dict[str, Shape], name: str) -> None:
    if architecture.has_tied_head and _HEAD in shapes:
        # The tensor that the two share may be stored under either name.
        shapes = {EMBEDDING.weight.safetensors: shapes[_HEAD]} | shapes

    # Weight by weight, because a wrong config can describe more tensors than memory could list.
    for weight in architecture.weights():
        for tensor in stored_shapes([as_stored(weight, shapes)]):
            if tensor not in shapes:
                raise lacks_weights(name, tensor.removeprefix(_BODY))

    for tensor, expected in expected_shapes(architecture, shapes).items():
        if shapes[tensor] != expected:
            raise wrong_shape(name, tensor.removeprefix(_BODY))
