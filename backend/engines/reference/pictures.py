"""Hands a picture's embeddings to a transformers network that was built for text alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from backend.engines.picture_steps import PictureStep
from backend.engines.picture_tokens import LookAhead
from backend.engines.twin.pictures import add_deeper, put_in


@contextmanager
def embeddings_put_in(picture: PictureStep | None, network: Any) -> Iterator[None]:
    """By hooks, since a network that is given embeddings in place of ids cannot look up its other tables."""
    with ExitStack() as hooks:
        if picture:
            table = network.get_input_embeddings()
            hooks.enter_context(table.register_forward_hook(partial(_after_table, picture)))
            layers = network.get_decoder().layers[: picture.embeddings.shape[1] - 1]
            for depth, layer in enumerate(layers, 1):
                hooks.enter_context(layer.register_forward_hook(partial(_after_layer, picture, depth)))
        yield


def picture_arguments(picture: PictureStep, network: Any, positions: Tensor, shift: int) -> dict[str, Any]:
    """Those of the network's `forward` that differ from a step of text."""
    arguments: dict[str, Any] = {}
    if picture.tile.grid:
        offsets = torch.from_numpy(picture.offsets_by_axis()).to(positions.device)
        arguments["position_ids"] = (positions[0] + shift + offsets).T[:, None]
    if picture.tile.look_ahead:
        arguments["attention_mask"] = _masks(picture.tile.look_ahead, network, positions)
    return arguments


def _after_table(picture: PictureStep, _module: object, _inputs: object, output: Tensor) -> None:
    put_in(picture, output[0])


def _after_layer(picture: PictureStep, depth: int, _module: object, _inputs: object, output: Tensor) -> None:
    add_deeper(picture, depth, output[0])


def _masks(look_ahead: LookAhead, network: Any, positions: Tensor) -> dict[str, Tensor]:
    """For each type of layer, what is added to the scores. The cache must hold every position."""
    keys = torch.arange(int(positions[-1]) + 1, device=positions.device)
    distances = positions[:, None] - keys
    hidden_by_type = {
        "full_attention": (distances < 0) & (look_ahead is not LookAhead.EVERYWHERE),
        "sliding_attention": distances >= network.config.get_text_config().sliding_window,
    }
    zeros = torch.zeros(1, 1, *distances.shape, dtype=network.dtype, device=positions.device)
    lowest = torch.finfo(network.dtype).min
    return {layer_type: zeros.masked_fill(hidden, lowest) for layer_type, hidden in hidden_by_type.items()}
