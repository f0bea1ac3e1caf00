"""All that a forward pass remembers of the tokens before, as tensors on one device."""

from dataclasses import dataclass, replace
from math import prod

import torch
from torch import Tensor

from backend.architectures.architecture import Architecture, Attention, GatedDeltaNet, Mixer
from backend.architectures.tensors import Shape

_ALIGNMENT = 64  # in numbers; kernels are compiled for tensors that start at a round address


@dataclass(frozen=True)
class Caches:
    """Each dict is by layer.

    Position p lies in slot p % length of its layer's cache. So a sliding layer can have a short *ring*, in
    which new positions take the place of old ones. A ring needs room for the window and a step's tokens.
    """

    keys_and_values: dict[int, Tensor]  # [slot, key or value, key head, head size]
    histories: dict[int, Tensor]  # a convolution's last inputs: [taps - 1, channels], the oldest first
    delta_states: dict[int, Tensor]  # [value head, key size, value size]
    recurrent: Tensor  # float32; the histories and delta states are views of it, so one copy saves them all

    def first_slots(self, count: int | None) -> "Caches":
        """While no more than `count` positions are in use, the other slots can be left out."""
        shortened = {layer: cache[:count] for layer, cache in self.keys_and_values.items()}
        return replace(self, keys_and_values=shortened)


def empty_caches(
    architecture: Architecture,
    length: int,
    dtype: torch.dtype,
    device: torch.device,
    ring_slack: int | None = None,
) -> Caches:
    """Zeros, for `length` positions. With `ring_slack`, sliding layers get their window and so many more."""
    keys_and_values = {}
    for layer, attention in architecture.caching_layers().items():
        shape = (slot_count(attention, length, ring_slack), 2, attention.kv_heads, attention.head_size)
        keys_and_values[layer] = torch.zeros(shape, dtype=dtype, device=device)

    mixers = {index: layer.mixer for index, layer in enumerate(architecture.layers)}
    shapes = {layer: _state_shapes(mixer) for layer, mixer in mixers.items()}
    total = sum(_aligned_size(shape) for layer_shapes in shapes.values() for shape in layer_shapes)
    recurrent = torch.zeros(total, dtype=torch.float32, device=device)

    caches = Caches(keys_and_values, histories={}, delta_states={}, recurrent=recurrent)
    start = 0
    for layer, layer_shapes in shapes.items():
        for views, state_shape in zip((caches.histories, caches.delta_states), layer_shapes, strict=False):
            views[layer] = recurrent[start : start + prod(state_shape)].view(state_shape)
            start += _aligned_size(state_shape)
    return caches


def slot_count(attention: Attention, length: int, ring_slack: int | None) -> int:
    if attention.window is None or ring_slack is None:
        return length
    return min(length, attention.window + ring_slack)


def _state_shapes(mixer: Mixer) -> list[Shape]:
    """Of its history and its delta state, as far as it has them."""
    if isinstance(mixer, Attention):
        return []
    history = (len(mixer.taps) - 1, mixer.taps[0].rows)
    if isinstance(mixer, GatedDeltaNet):
        return [history, (mixer.value_heads, mixer.key_size, mixer.value_size)]
    return [history]


def _aligned_size(shape: Shape) -> int:
    size = prod(shape)
    return size + -size % _ALIGNMENT
