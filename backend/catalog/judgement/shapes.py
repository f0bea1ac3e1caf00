"""Whether a model's tensors are those that its config describes."""

from typing import Any

from backend.architectures.architecture import Architecture
from backend.architectures.builders import EMBEDDING, FINAL_NORM, HEAD
from backend.architectures.describe import SIZE_FIELDS, outline
from backend.architectures.families import FAMILIES
from backend.architectures.tensors import Shape
from backend.catalog.judgement.limits import is_count
from backend.catalog.judgement.rough_shapes import roughly_agree
from backend.refusal import impossible_value, lacks_weights, wrong_shape


def confirm_shapes(config: dict[str, Any], stored: dict[str, Shape], name: str) -> bool:
    """Raises where the two are sure to differ, and gives False where only loading could tell."""
    family = FAMILIES.get(config["model_type"])
    if family is None:
        return roughly_agree(config, stored)

    shapes = {_short_name(tensor): shape for tensor, shape in stored.items()}
    has_the_usual_names = _short_name(FINAL_NORM.weight.safetensors) in shapes
    if not (has_the_usual_names and _states_its_sizes(config)):
        return False
    if config["num_attention_heads"] % config["num_key_value_heads"]:
        raise impossible_value(name, "num_key_value_heads", config["num_key_value_heads"])

    _check_tensors(outline(family, config), shapes, name)
    return True


def _states_its_sizes(config: dict[str, Any]) -> bool:
    has_possible_head_size = config.get("head_dim") is None or is_count(config["head_dim"])
    return has_possible_head_size and all(is_count(config.get(size)) for size in SIZE_FIELDS)


def _check_tensors(architecture: Architecture, shapes: dict[str, Shape], name: str) -> None:
    head_shape = shapes.get(_short_name(HEAD.weight.safetensors))
    if architecture.has_tied_head and head_shape is not None:
        # The tensor that the two share may be stored under either name.
        shapes = {_short_name(EMBEDDING.weight.safetensors): head_shape} | shapes

    for full_name, expected in architecture.tensor_shapes().items():
        tensor = _short_name(full_name)
        if tensor not in shapes:
            raise lacks_weights(name, tensor)
        if shapes[tensor] != expected:
            raise wrong_shape(name, tensor)


def _short_name(tensor: str) -> str:
    """transformers finds a tensor with this prefix or without it."""
    return tensor.removeprefix("model.")
