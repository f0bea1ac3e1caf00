"""Decides which layers of a network become int8, and swaps them before any weight is read."""

import dis
import inspect
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

from backend.architectures.transformers_layers import PLAIN_LINEAR_CLASSES
from backend.engines.reference.layers import Int8Embedding, Int8Experts, Int8Layer, Int8Linear

# transformers sets these on the experts that are in its common layout.
_EXPERT_OPTIONS = ("has_gate", "is_transposed", "_apply_gate")
_EXPERT_WEIGHTS = {"gate_up_proj", "up_proj", "down_proj"}


def swap_in_int8_layers(network: Any) -> None:
    stand_ins = _stand_ins_by_path(network)
    for tied_names in network.all_tied_weights_keys.items():
        # Two layers that share a tensor must agree on its form.
        paths = [name.removesuffix(".weight") for name in tied_names if name.endswith(".weight")]
        if not all(path in stand_ins for path in paths):
            for path in paths:
                stand_ins.pop(path, None)

    for path, layer in stand_ins.items():
        network.set_submodule(path, layer)


def _stand_ins_by_path(network: Any) -> dict[str, Int8Layer]:
    read_directly: set[str] = set()
    for module_class in {type(module) for module in network.modules()}:
        read_directly.update(_layers_read_directly_by(module_class))

    stand_ins = {}
    for path, module in network.named_modules():
        attribute = path.rpartition(".")[2]
        layer = _stand_in(module)
        if layer is not None and attribute not in read_directly:
            stand_ins[path] = layer
    return stand_ins


def _stand_in(module: Any) -> Int8Layer | None:
    # Exact types only: a subclass may compute something else.
    module_class = type(module)
    if module_class is nn.Linear or module_class.__name__ in PLAIN_LINEAR_CLASSES:
        return Int8Linear(module.out_features, module.in_features, module.bias)
    if module_class is Conv1D:  # despite its name, a linear layer with a transposed weight
        return Int8Linear(module.nf, module.nx, module.bias, stored_transposed=True)
    if module_class is nn.Embedding or module_class.__name__.endswith("ScaledWordEmbedding"):
        return _embedding_stand_in(module)
    return Int8Experts(module) if _are_plain_experts(module) else None


def _are_plain_experts(module: Any) -> bool:
    """Not if they have a norm, or any other weight that the stand-in would leave out."""
    if not all(hasattr(module, option) for option in _EXPERT_OPTIONS):
        return False
    weights = {name.removesuffix("_bias") for name in module.state_dict()}
    return weights <= _EXPERT_WEIGHTS and not getattr(module, "has_post_expert_norm", False)


def _embedding_stand_in(module: Any) -> Int8Embedding | None:
    """None if the embedding has a scale, but only as a tensor, whose value is not loaded yet."""
    scale = getattr(module, "embed_scale", 1.0)
    scale = getattr(module, "scalar_embed_scale", scale)
    if not isinstance(scale, int | float):
        return None
    return Int8Embedding(module.num_embeddings, module.embedding_dim, module.weight.dtype, scale)


def _layers_read_directly_by(module_class: type) -> Iterator[str]:
    """The layers whose weight a class uses without calling them, as in `self.dt_proj.weight @ x`.

    Those must stay in floating point: given packed bytes, such code can go wrong without an error.
    """
    for name, method in inspect.getmembers_static(module_class, inspect.isfunction):
        function = inspect.unwrap(method)
        is_model_code = ".models." in function.__module__
        if is_model_code and "init" not in name:
            yield from _attributes_before_weight(function)


def _attributes_before_weight(function: Callable[..., Any]) -> Iterator[str]:
    """Each `name` for which the function's bytecode reads `.name.weight`."""
    for first, second in pairwise(dis.get_instructions(function)):
        reads_two_attributes = first.opname == second.opname == "LOAD_ATTR"
        if reads_two_attributes and second.argval == "weight":
            yield first.argval
