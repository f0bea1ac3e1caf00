"""Owns the cache and the graphs. A prompt runs kernel by kernel, and a single token as one replay."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from backend.engines.gpu import graphs
from backend.engines.gpu.network import Network
from backend.engines.gpu.sampling import sample, upload
from backend.engines.protocol import CroppableCache, Draw, Logits, Mark, Penalty
from backend.errors import is_out_of_memory, out_of_memory_in_reply

_GROWTH = 4096


class CudaEngine(CroppableCache):
    name = "cuda"

    @torch.inference_mode()
    def __init__(self, network: Network, capacity: int, prompt_step: int) -> None:
        self.network = network
        self.prompt_step = prompt_step
        self.tokens: list[int] = []
        self._capacity = capacity
        self._caches: list[Tensor] = []
        # A graph holds addresses, so what goes in and out of a step always stays in these two.
        # Each input has a row of 16 bytes, the alignment for which its kernels are compiled.
        self._token_and_position = torch.zeros(2, 2, dtype=torch.int64, device=network.device)
        self._logits = torch.zeros(network.model.vocabulary, dtype=torch.float32, device=network.device)
        self._replays: dict[int | None, graphs.Step] = {}
        self._make_room(capacity)

    def extend(self, tokens: Sequence[int], replay: bool = True) -> Logits:
        self.feed(tokens, replay)
        return self._logits.to("cpu", copy=True).numpy()

    def feed(self, tokens: Sequence[int], replay: bool = True) -> None:
        self.network.model.check_tokens(tokens)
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

    def rewind(self, mark: Mark) -> None:
        self.crop(mark.length)

    @torch.inference_mode()
    def crop(self, length: int) -> None:
        if length < len(self.tokens):
            # A masked NaN still spoils a product, so a broken reply must leave none behind.
            for cache in self._caches:
                cache[length : len(self.tokens)].zero_()
            del self.tokens[length:]

    def _read(self, tokens: Sequence[int]) -> None:
        device = self.network.device
        end = len(self.tokens) + len(tokens)
        positions = torch.arange(len(self.tokens), end, device=device)
        self._forward(upload(tokens, torch.int64, device), positions, end)
        # Otherwise every step would be queued at once, and a cancel would come too late for all.
        torch.get_device_module(device).synchronize()

    def _replay(self, token: int) -> None:
        inputs = self._token_and_position
        position = len(self.tokens)
        inputs.copy_(torch.tensor([[token, 0], [position, 0]]), non_blocking=True)
        span = self.network.operations.span(position + 1)
        if span not in self._replays:
            self._replays[span] = graphs.capture(lambda: self._forward(inputs[0, :1], inputs[1, :1], span))
        self._replays[span]()

    def _forward(self, tokens: Tensor, positions: Tensor, span: int | None) -> None:
        self._logits.copy_(self.network.forward(tokens, positions, [cache[:span] for cache in self._caches]))

    def _make_room(self, length: int) -> None:
        """For a chat whose context is longer than the default. It copies one layer at a time."""
        self._caches = self._caches or [self._empty_cache(self._capacity) for _ in self.network.model.layers]
        if length <= len(self._caches[-1]):
            return
        self._replays.clear()
        for n, old in enumerate(self._caches):
            self._caches[n] = torch.cat([old, self._empty_cache(max(0, length + _GROWTH - len(old)))])

    def _empty_cache(self, length: int) -> Tensor:
        model = self.network.model
        dtype = self.network.operations.dtype
        return torch.zeros(
            length, 2, model.key_heads, model.head_size, dtype=dtype, device=self.network.device
        )

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        try:
            with torch.inference_mode(), torch.cuda.device_of(self._logits):
                yield
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            if self._caches and len(self._caches[0]) > self._capacity:  # or the GPU would stay full
                self._replays.clear()
                self._caches.clear()
                self.tokens.clear()
            raise out_of_memory_in_reply() from error
