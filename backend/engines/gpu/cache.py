"""The cache on the GPU: how it grows, how far back it can be cut, and its copies."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from backend.engines.twin.caches import Caches, slot_count
from backend.engines.twin.forward import ForwardPass

_HOST = torch.device("cpu")


@dataclass(frozen=True)
class CacheCopy:
    """A part of the cache as it was at `length`."""

    length: int
    keys_and_values: dict[int, Tensor]  # by layer: the last positions before `length`, in order
    recurrent: Tensor

    @property
    def size(self) -> int:
        return self.recurrent.nbytes + sum(rows.nbytes for rows in self.keys_and_values.values())

    def on_host(self) -> "CacheCopy":
        keys_and_values = {layer: rows.cpu() for layer, rows in self.keys_and_values.items()}
        return CacheCopy(self.length, keys_and_values, self.recurrent.cpu())


class DeviceCache:
    """Graphs hold the addresses of `tensors`, so all changes but growing are made in place."""

    def __init__(self, forward_pass: ForwardPass, capacity: int, prompt_step: int) -> None:
        self.length = 0
        self.capacity = capacity
        self._forward_pass = forward_pass
        self._ring_slack = prompt_step
        self._layers = forward_pass.architecture.caching_layers()
        self._windows = {layer: each.window for layer, each in self._layers.items() if each.window}
        self.tensors: Caches = forward_pass.empty_caches(capacity, self._ring_slack)
        self._shortest_crop = 0  # what a shorter length needs has been overwritten

    @property
    def is_recurrent(self) -> bool:
        return self.tensors.recurrent.numel() > 0

    @property
    def overwrites(self) -> bool:
        """Whether reading a token can destroy what an earlier length needs."""
        return self.is_recurrent or bool(self._windows)

    @property
    def bytes_per_token(self) -> int:
        """What a token adds for good, which is only in the layers that do not slide."""
        return sum(self._position_bytes(layer) for layer in self._layers.keys() - self._windows.keys())

    def can_crop_to(self, length: int) -> bool:
        return length == 0 or length >= self._shortest_crop

    def shortest_crop_after(self, token_count: int) -> int:
        """How far back the cache can be cut, once so many more tokens are in it."""
        length = self.length + token_count
        if self.is_recurrent:
            return length
        shortest = self._shortest_crop
        for layer, window in self._windows.items():
            oldest_position = length - len(self.tensors.keys_and_values[layer])
            if oldest_position > 0:
                shortest = max(shortest, oldest_position + window - 1)
        return shortest

    def begin_step(self, token_count: int) -> None:
        """Counts the step's tokens as written, so that a step that fails halfway can be taken back."""
        self._shortest_crop = self.shortest_crop_after(token_count)
        self.length += token_count

    def crop(self, length: int) -> None:
        # Attention without Triton gives unused slots a weight of 0, and 0 times NaN is NaN.
        # So what is dropped is also cleared, or one broken reply would spoil all that follow.
        for cache in self.tensors.keys_and_values.values():
            for slots in _slots_of(max(length, self.length - len(cache)), self.length, cache):
                slots.zero_()
        self.length = length
        if length == 0:
            self.tensors.recurrent.zero_()
            self._shortest_crop = 0

    def copy_for_mark(self, length: int, passing: bool) -> CacheCopy:
        """Only what later tokens overwrite. It must still be possible to crop to `length`.

        A load plans no room on the GPU for copies, so they go to host memory. The two passing marks are the
        exception: they are made all through a reply, which the way to the host would slow.
        """
        return self._copy(self._windows, length, self._forward_pass.device if passing else _HOST)

    def copy_whole(self) -> CacheCopy:
        return self._copy(self._layers, self.length, _HOST)

    def mark_copy_size(self, length: int) -> int:
        return self._copy_size(self._windows, length)

    def whole_copy_size(self) -> int:
        return self._copy_size(self._layers, self.length)

    def restore(self, copy: CacheCopy) -> None:
        """A mark's copy needs the cache to hold the same tokens up to its length."""
        self.crop(min(self.length, copy.length))
        for layer, rows in copy.keys_and_values.items():
            targets = _slots_of(copy.length - len(rows), copy.length, self.tensors.keys_and_values[layer])
            for target, source in zip(targets, rows.split([len(slots) for slots in targets]), strict=True):
                target.copy_(source)
        self.tensors.recurrent.copy_(copy.recurrent)
        self.length = copy.length

        has_all_positions = all(len(rows) == copy.length for rows in copy.keys_and_values.values())
        self._shortest_crop = 0 if has_all_positions and not self.is_recurrent else copy.length

    def resize(self, capacity: int) -> None:
        """The layers change one by one, so that only one of them is ever held twice.

        Only an empty cache may shrink. A ring that is still short of its full size has not yet wrapped, so
        growing moves no position to another slot.
        """
        self.capacity = 0  # until all layers have their room
        caches = self.tensors.keys_and_values
        for layer, attention in self._layers.items():
            slots = slot_count(attention, capacity, self._ring_slack)
            if slots != len(caches[layer]):
                caches[layer] = _resized(caches[layer], slots)
        self.capacity = capacity

    def _positions_seen(self, layer: int, length: int) -> int:
        """How many of the positions before `length` the token there sees."""
        return min(length, self._windows[layer] - 1) if layer in self._windows else length

    def _position_bytes(self, layer: int) -> int:
        cache = self.tensors.keys_and_values[layer]
        return cache.stride(0) * cache.itemsize

    def _copy_size(self, layers: Iterable[int], length: int) -> int:
        size = self.tensors.recurrent.nbytes
        for layer in layers:
            size += self._positions_seen(layer, length) * self._position_bytes(layer)
        return size

    def _copy(self, layers: Iterable[int], length: int, device: torch.device) -> CacheCopy:
        keys_and_values = {}
        for layer in layers:
            start = length - self._positions_seen(layer, length)
            pieces = _slots_of(start, length, self.tensors.keys_and_values[layer])
            keys_and_values[layer] = torch.cat([piece.to(device) for piece in pieces])
        return CacheCopy(length, keys_and_values, self.tensors.recurrent.to(device, copy=True))


def _resized(cache: Tensor, slots: int) -> Tensor:
    resized = cache.new_zeros(slots, *cache.shape[1:])
    resized[: len(cache)] = cache[:slots]
    return resized


def _slots_of(start: int, end: int, cache: Tensor) -> tuple[Tensor, Tensor]:
    """Views of the slots of these positions: those up to the ring's end, and those from its start."""
    first_slot = start % max(1, len(cache))
    before_wrap = cache[first_slot : first_slot + end - start]
    return before_wrap, cache[: end - start - len(before_wrap)]
