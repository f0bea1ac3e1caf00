"""Owns the cache and the graphs. A prompt runs kernel by kernel, and a single token as one replay."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import torch
from torch import Tensor

from backend.engines.gpu import graphs
from backend.engines.gpu.sampling import sample, upload
from backend.engines.protocol import CroppableCache, Draw, Logits, Mark, Penalty, SavedCache
from backend.engines.token_range import check_tokens
from backend.engines.twin.forward import ForwardPass
from backend.errors import is_out_of_memory, out_of_memory_in_reply
from backend.weights.memory import cache_bytes_per_token

_CACHE_GROWTH = 4096  # the spare positions that a cache gets when it has to grow
_SHORTEST_SPAN = 256


class CudaEngine(CroppableCache):
    name = "cuda"

    @torch.inference_mode()
    def __init__(self, forward_pass: ForwardPass, capacity: int, prompt_step: int) -> None:
        """The cache starts with room for `capacity` tokens."""
        self.forward_pass = forward_pass
        self.prompt_step = prompt_step
        self.tokens: list[int] = []
        self._capacity = capacity
        self._device = forward_pass.device
        self._vocabulary_size = forward_pass.architecture.vocabulary_size
        self._caches = forward_pass.empty_caches(capacity)  # one for each layer, and zero past `tokens`
        self._replays: dict[int | None, graphs.Step] = {}  # by span

        # A graph holds addresses, so the inputs and the result of a step always pass through these two.
        # Token and position each have a row of 16 bytes, the alignment for which kernels are compiled.
        self._token_and_position = torch.zeros(2, 2, dtype=torch.int64, device=self._device)
        self._logits = torch.zeros(self._vocabulary_size, dtype=torch.float32, device=self._device)

    def extend(self, tokens: Sequence[int], replay: bool = True) -> Logits:
        self.feed(tokens, replay)
        return self._logits.to("cpu", copy=True).numpy()

    def feed(self, tokens: Sequence[int], replay: bool = True) -> None:
        """Without `replay`, even a single token runs kernel by kernel."""
        check_tokens(tokens, self._vocabulary_size)
        with self._on_device():
            self._make_room(len(self.tokens) + len(tokens))
            for first in range(0, len(tokens), self.prompt_step):
                step = tokens[first : first + self.prompt_step]
                if replay and len(step) == 1:
                    self._replay(step[0])
                else:
                    self._read(step)
                self.tokens += step

    def sample(self, penalties: Sequence[Penalty], draw: Draw) -> int:
        with self._on_device():
            return sample(self._logits, penalties, draw)

    @torch.inference_mode()
    def rewind(self, mark: Mark) -> None:
        if mark.length >= len(self.tokens):
            return
        # Attention without Triton gives unused positions a weight of 0, and 0 times NaN is NaN.
        # So what is dropped is also cleared, or one broken reply would spoil all that follow.
        for cache in self._caches:
            cache[mark.length : len(self.tokens)].zero_()
        del self.tokens[mark.length :]

    def saved_cache_size(self) -> int:
        number_bytes = self.forward_pass.operations.dtype.itemsize
        return len(self.tokens) * cache_bytes_per_token(self.forward_pass.architecture, number_bytes)

    @torch.inference_mode()
    def save_cache(self) -> SavedCache:
        """The copy goes to host memory, because the load has planned no room for it on the GPU."""
        copies = [cache[: len(self.tokens)].to("cpu", copy=True) for cache in self._caches]
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), copies)

    def restore_cache(self, saved: SavedCache) -> None:
        """Copies into the engine's own tensors, whose addresses the graphs hold."""
        self.rewind(Mark(0))
        with self._on_device():
            self._make_room(len(saved.tokens))
            for cache_layer, copy in enumerate(cast(list[Tensor], saved.contents)):
                self._caches[cache_layer][: len(copy)].copy_(copy)
        self.tokens += saved.tokens

    def _read(self, tokens: Sequence[int]) -> None:
        end = len(self.tokens) + len(tokens)
        positions = torch.arange(len(self.tokens), end, device=self._device)
        self._forward(upload(tokens, torch.int64, self._device), positions, span=end)
        # Without this wait, all steps of a prompt would be queued at once, and a cancel could stop none.
        torch.get_device_module(self._device).synchronize()

    def _replay(self, token: int) -> None:
        position = len(self.tokens)
        self._token_and_position.copy_(torch.tensor([[token, 0], [position, 0]]), non_blocking=True)
        span = self._span_for(position + 1)
        if span not in self._replays:
            self._replays[span] = self._capture(span)
        self._replays[span]()

    def _span_for(self, length: int) -> int | None:
        """How many positions of the cache a graph is given at this length. None stands for all.

        Triton's attention reads only the length in use, so one graph serves. torch's works through all that
        it is given, so it gets the next power of two, and a graph for each.
        """
        if not self.forward_pass.operations.reads_whole_cache:
            return None
        next_power_of_two = 1 << (length - 1).bit_length()
        return max(_SHORTEST_SPAN, next_power_of_two)

    def _capture(self, span: int | None) -> graphs.Step:
        tokens = self._token_and_position[0, :1]
        positions = self._token_and_position[1, :1]
        return graphs.capture(lambda: self._forward(tokens, positions, span))

    def _forward(self, tokens: Tensor, positions: Tensor, span: int | None) -> None:
        caches = [cache[:span] for cache in self._caches]
        self._logits.copy_(self.forward_pass.run(tokens, positions, caches)[0])

    def _make_room(self, length: int) -> None:
        if not self._caches:  # they were dropped when memory ran out
            self._caches = self.forward_pass.empty_caches(self._capacity)
        if length <= len(self._caches[-1]):
            return

        # The chat's context is longer than the default. The layers grow one by one, so that only one of
        # them is ever held twice. The graphs hold the old addresses, and have to be captured anew.
        self._replays.clear()
        for cache_layer, cache in enumerate(self._caches):
            missing = max(0, length + _CACHE_GROWTH - len(cache))
            addition = self.forward_pass.empty_cache(cache_layer, missing)
            self._caches[cache_layer] = torch.cat([cache, addition])

    def _drop_grown_caches(self) -> None:
        """Caches that grew until memory ran out would keep the GPU full, and fail every later reply too."""
        if self._caches and len(self._caches[0]) > self._capacity:
            self._replays.clear()
            self._caches.clear()
            self.tokens.clear()

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        """Makes the engine's GPU the current one, and turns a lack of memory into an error for the user."""
        try:
            with torch.inference_mode(), torch.cuda.device_of(self._logits):
                yield
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            self._drop_grown_caches()
            raise out_of_memory_in_reply() from error
