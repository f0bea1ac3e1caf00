"""Copies a transformers cache of any class to host memory, and back."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicLayer

_Place = tuple[int, str]  # a layer's index, and "keys" or "values"
_KEY_VALUE_DIMENSIONS = 4  # [batch, head, position, head size]


class CacheCopy:
    """It is in host memory, because a load plans no room for copies on a GPU. It never changes."""

    @classmethod
    def whole(cls, cache: Any) -> "CacheCopy":
        return cls(cache, left_out=())

    @classmethod
    def for_mark(cls, cache: Any) -> "CacheCopy":
        """Leaves out the keys and values of full attention, which the cache will still have later."""
        return cls(cache, left_out=_growing_tensors(cache).keys())

    @torch.inference_mode()
    def __init__(self, cache: Any, left_out: Collection[_Place]) -> None:
        growing = _growing_tensors(cache)
        self.size = 0  # in bytes
        self._copied: list[tuple[Tensor, torch.device]] = []  # each with the device that it came from
        self._placeholders: dict[_Place, Tensor] = {}  # they have a shape, but no memory
        replacements: dict[int, Any] = {}

        for place in left_out:
            self._placeholders[place] = growing[place].to("meta")
            replacements[id(growing[place])] = self._placeholders[place]

        for tensor in _tensors_in(cache, seen=set(replacements)):
            copy = tensor.to("cpu", copy=True)
            self._copied.append((copy, tensor.device))
            self.size += copy.nbytes
            replacements[id(tensor)] = copy

        self._cache = _copy_with(cache, replacements)

    @torch.inference_mode()
    def restore(self, later_cache: Any = None) -> Any:
        """Gives a new cache. A copy for a mark needs `later_cache`: the original, as it has grown since."""
        replacements: dict[int, Any] = {}
        for copy, device in self._copied:
            replacements[id(copy)] = copy.to(device, copy=True)

        growing = _growing_tensors(later_cache)
        for place, placeholder in self._placeholders.items():
            length = placeholder.shape[-2]
            replacements[id(placeholder)] = growing[place][..., :length, :]

        return _copy_with(self._cache, replacements)


def cache_size(cache: Any) -> int:
    """The bytes of a whole copy."""
    return sum(tensor.nbytes for tensor in _tensors_in(cache, seen=set()))


def growing_size(cache: Any) -> int:
    """The bytes of the part that grows with every token."""
    return sum(tensor.nbytes for tensor in _growing_tensors(cache).values())


def recurrent_states(cache: Any) -> list[Tensor]:
    """Those of the cache's layers. The short history that a convolution keeps is not among them."""
    by_layer = [getattr(layer, "recurrent_states", None) for layer in getattr(cache, "layers", ())]
    return list(_tensors_in(by_layer, seen=set()))


def _copy_with(cache: Any, replacements: dict[int, Any]) -> Any:
    """A deep copy, in which each object whose id is in `replacements` is replaced instead of copied."""
    return deepcopy(cache, memo=replacements)


def _growing_tensors(cache: Any) -> dict[_Place, Tensor]:
    """The tensors that are only ever appended to. A sliding window's are not, as it drops old positions."""
    growing = {}
    for index, layer in enumerate(getattr(cache, "layers", ())):
        only_appends = getattr(type(layer), "update", None) is DynamicLayer.update
        if only_appends and layer.keys is not None and layer.keys.ndim == _KEY_VALUE_DIMENSIONS:
            growing[index, "keys"] = layer.keys
            growing[index, "values"] = layer.values
    return growing


def _tensors_in(value: Any, seen: set[int]) -> Iterator[Tensor]:
    """Each tensor that can be reached from `value`, once. Objects whose id is in `seen` are passed over."""
    if id(value) in seen:
        return
    seen.add(id(value))

    if isinstance(value, Tensor):
        yield value
    else:
        for member in _members_of(value):
            yield from _tensors_in(member, seen)


def _members_of(value: Any) -> Collection[Any]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple):
        return value
    if hasattr(value, "__dict__") and not isinstance(value, type):
        return _members_of(vars(value))
    return ()
