"""Owns the buffers and the cache, and makes one kernel call for each step."""

import ctypes
import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.kernels.attention import head_bytes, partial_size
from backend.engines.cpu.kernels.forward import COUNTERS, forward
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.kernels.records import ATTENTION_ROWS, PAGE, PASS
from backend.engines.cpu.kernels.threads import parallel_lock, start_threads
from backend.engines.cpu.program import list_stages
from backend.engines.cpu.weights import Bytes, Layout
from backend.engines.description import Description
from backend.engines.protocol import CroppableCache, Logits, Mark
from backend.errors import out_of_memory_in_reply
from backend.weights.panels import whole_panels

_TASKS_PER_THREAD = 4
_CACHE_LINE = 64


def _aligned(count: int, dtype: type[np.generic] = np.float32) -> NDArray[np.generic]:
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype)


def _shortest_sleep() -> tuple[int, int]:
    """The address of a C function that gives up the core for a moment, and its argument."""
    is_windows = os.name == "nt"
    function = ctypes.CDLL("kernel32").Sleep if is_windows else ctypes.CDLL(None).usleep
    return ctypes.cast(function, ctypes.c_void_p).value or 0, 0 if is_windows else 1


class CpuEngine(CroppableCache):
    name = "cpu"

    def __init__(self, model: Description, layout: Layout, weights: Bytes, prompt_step: int) -> None:
        self.prompt_step = prompt_step
        self.tokens: list[int] = []
        self._model = model
        self._weights = weights
        self._threads = start_threads()
        self._stages = list_stages(model, layout, weights.ctypes.data)
        self._counters = _aligned(len(self._stages) * COUNTERS, np.int64)
        self._pages: list[NDArray[np.generic]] = []
        self._page_bytes = len(model.layers) * model.key_heads * head_bytes(model.head_size)
        self._frequencies = np.stack([rope.frequencies for rope in model.ropes])[:, None]
        self._rope_scales = np.array([rope.scale for rope in model.ropes], np.float32)[:, None, None]
        self._pass = np.zeros(1, PASS)
        self._buffers: dict[str, NDArray[np.generic]] = {}
        self._describe_model(layout)
        self._allocate_buffers(layout)

    @property
    def cache_bytes(self) -> int:
        return len(self._pages) * self._page_bytes

    def extend(self, tokens: Sequence[int]) -> Logits:
        for first in range(0, len(tokens), self.prompt_step):
            logits = self._forward(tokens[first : first + self.prompt_step], scored=1)
        return logits[0]  # type: ignore[no-any-return]

    def extend_scoring_each(self, tokens: Sequence[int]) -> Logits:
        step = tokens[: self.prompt_step]
        rest = tokens[self.prompt_step :]
        logits = self._forward(step, scored=len(step))
        return np.concatenate([logits, self.extend_scoring_each(rest)]) if rest else logits

    @staticmethod
    def best_tokens(logits: Logits, count: int) -> list[int]:
        return best_tokens(logits, count).tolist()  # type: ignore[no-any-return]

    def rewind(self, mark: Mark) -> None:
        self.crop(mark.length)

    def crop(self, length: int) -> None:
        del self.tokens[length:]
        del self._pages[length // PAGE + 2 :]

    def _forward(self, tokens: Sequence[int], scored: int) -> Logits:
        model = self._model
        count = len(tokens)
        position = len(self.tokens)
        model.check_tokens(tokens)
        self._grow_cache(position + count)
        angles = np.arange(position, position + count, dtype=np.float32)[:, None] * self._frequencies
        logits = np.empty((scored, whole_panels(model.vocabulary)), np.float32)
        self._point_at(
            token_ids=np.array(tokens, np.int64),
            angles=np.concatenate([np.cos(angles), np.sin(angles)], -1) * self._rope_scales,
            logits=logits,
        )
        splits = min(self._splits(count), position // PAGE + 1)
        self._set(tokens=count, scored=scored, position=position, splits=splits)
        self._counters.fill(0)
        with parallel_lock:
            forward(self._pass, self._stages, self._counters, self._threads)
        self.tokens += tokens
        logits = logits[:, : model.vocabulary]
        if model.logit_scale != 1:
            logits *= model.logit_scale
        return np.tanh(logits / model.logit_cap) * model.logit_cap if model.logit_cap else logits

    def _splits(self, tokens: int) -> int:
        """With few query rows, the cache is split between tasks so that every thread has work."""
        model = self._model
        tasks = model.key_heads * -(-tokens * model.heads // model.key_heads // ATTENTION_ROWS)
        return -(-_TASKS_PER_THREAD * self._threads // tasks)

    def _grow_cache(self, length: int) -> None:
        while len(self._pages) * PAGE < length:
            try:
                self._pages.append(_aligned(self._page_bytes, np.uint8))
            except MemoryError as error:
                raise out_of_memory_in_reply() from error
            self._point_at(pages=np.array([page.ctypes.data for page in self._pages], np.int64))

    def _describe_model(self, layout: Layout) -> None:
        model = self._model
        self._set(**{name: value for name, value in vars(model).items() if name in (PASS.names or ())})
        key_start, (sleep, sleep_argument) = whole_panels(model.heads * model.head_size), _shortest_sleep()
        self._set(
            int8=layout.int8,
            rotary_size=2 * self._frequencies.shape[-1],
            key_start=key_start,
            value_start=key_start + whole_panels(model.key_heads * model.head_size),
            up_start=whole_panels(model.intermediate),
            head_bytes=head_bytes(model.head_size),
            logit_stride=whole_panels(model.vocabulary),
            threads=self._threads,
            sleep=sleep,
            sleep_argument=sleep_argument,
        )

    def _allocate_buffers(self, layout: Layout) -> None:
        model = self._model
        tokens = self.prompt_step
        widest = max(place.width for place in layout.places.values())
        tallest = max(place.panels for name, place in layout.places.items() if name.endswith(".weight"))
        # The extra cache line keeps rows of a power-of-two length from competing for one cache set.
        input_stride = whole_panels(widest) + 32
        output_stride = 16 * tallest + 16
        scratch_stride = max(
            2 * whole_panels(widest), ATTENTION_ROWS * (PAGE + whole_panels(model.head_size))
        )
        partial_rows = max(count * self._splits(count) for count in range(1, tokens + 1)) * model.heads
        self._set(input_stride=input_stride, output_stride=output_stride, scratch_stride=scratch_stride)
        self._point_at(
            stream=_aligned(tokens * model.hidden),
            inputs=_aligned(tokens * input_stride, np.int16 if layout.int8 else np.float32),
            input_scales=_aligned(tokens),
            outputs=_aligned(tokens * output_stride),
            queries=_aligned(tokens * model.heads * model.head_size),
            partials=_aligned(partial_rows * partial_size(model.head_size)),
            scratch=_aligned(self._threads * scratch_stride),
        )

    def _point_at(self, **buffers: NDArray[np.generic]) -> None:
        self._buffers |= buffers
        self._set(**{name: buffer.ctypes.data for name, buffer in buffers.items()})

    def _set(self, **fields: float) -> None:
        for name, value in fields.items():
            self._pass[name] = value
