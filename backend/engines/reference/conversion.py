"""Decides which layers of a network become int8, and swaps them before any weight is read."""

import dis
import inspect
from itertools import pairwise
from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

from backend.engines.reference.layers import Int8Embedding, Int8Layer, Int8Linear


def swap_in_int8_layers(network: Any) -> None:
    modules = dict(network.named_modules())
    classes: set[type] = {type(module) for module in modules.values()}
    read_directly = {name for module_class in classes for name in _weights_read_by(module_class)}
    swaps = {
        path: layer
        for path, module in modules.items()
        if path.rpartition(".")[2] not in read_directly and (layer := _stand_in(module))
    }
    # Two layers that share a tensor must agree on its form.
    for tied in network.all_tied_weights_keys.items():
        paths = [name.removesuffix(".weight") for name in tied if name.endswith(".weight")]
        if not all(path in swaps for path in paths):
            for path in paths:
                swaps.pop(path, None)
    for path, layer in swaps.items():
        network.set_submodule(path, layer)


def _stand_in(module: Any) -> Int8Layer | None:
    # Exact types only: a subclass may compute something else.
    if type(module) is nn.Linear or type(module).__name__ == "FalconLinear":
        return Int8Linear(module.out_features, module.in_features, module.bias)
    if type(module) is Conv1D:
        return Int8Linear(module.nf, module.nx, module.bias, stored_transposed=True)
    if type(module) is nn.Embedding or type(module).__name__.endswith("ScaledWordEmbedding"):
        multiplier = getattr(module, "scalar_embed_scale", getattr(module, "embed_scale", 1.0))
        if isinstance(multiplier, int | float):
            return Int8Embedding(module.num_embeddings, module.embedding_dim, module.weight.dtype, multiplier)
    return None


def _weights_read_by(module_class: type) -> frozenset[str]:
    """The layers whose weight a class uses without calling them, as in `self.dt_proj.weight @ x`.

    Those must stay in floating point: given packed bytes, such code can go wrong without an error.
    """
    names = set()
    for name, method in inspect.getmembers_static(module_class, inspect.isfunction):
        function = inspect.unwrap(method)
        if "init" not in name and ".models." in function.__module__:
            names |= {
                first.argval
                for first, second in pairwise(dis.get_instructions(function))
                if first.opname == second.opname == "LOAD_ATTR" and second.argval == "weight"
            }
    return frozenset(names)
