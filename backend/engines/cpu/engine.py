"""Owns the cache and the working memory, and makes one kernel call for each step."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from backend.architectures.architecture import Architecture
from backend.engines.cpu.cache import Page, PagedCache
from backend.engines.cpu.kernels.forward import COUNTERS_PER_STAGE, forward
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.kernels.records import STAGE, STEP, Step, Threads
from backend.engines.cpu.kernels.threads import parallel_lock, shortest_sleep, start_threads
from backend.engines.cpu.program import Program
from backend.engines.cpu.weights import CpuWeights
from backend.engines.cpu.workspace import Workspace, aligned_zeros
from backend.engines.lowering import lower
from backend.engines.protocol import CroppableCache, Logits, Mark, SavedCache
from backend.engines.token_range import check_tokens
from backend.weights.memory import stored_rows


class CpuEngine(CroppableCache):
    """An `Engine` that is also a `DraftChecker`, a `Ranker` and a `CacheSaver`."""

    name = "cpu"

    def __init__(self, architecture: Architecture, weights: CpuWeights, prompt_step: int) -> None:
        self.prompt_step = prompt_step
        self.tokens: list[int] = []
        self._vocabulary_size = architecture.vocabulary_size
        self._padded_vocabulary_size = stored_rows(architecture.head, in_panels=True)
        self._threads = Threads(start_threads(), *shortest_sleep())
        self._program = Program(lower(architecture), weights)
        self._stages = np.array(self._program.stages, STAGE)
        self._counters = aligned_zeros(len(self._stages) * COUNTERS_PER_STAGE, np.int64)
        self._workspace = Workspace(self._program.stages, prompt_step, self._threads.size)
        self._cache = PagedCache(self._program.page_bytes)

    @property
    def cache_bytes(self) -> int:
        return self._cache.size

    def extend(self, tokens: Sequence[int]) -> Logits:
        for first in range(0, len(tokens), self.prompt_step):
            logits = self._run_step(tokens[first : first + self.prompt_step], scored=1)
        return logits[0]  # type: ignore[no-any-return]

    def extend_scoring_each(self, tokens: Sequence[int]) -> Logits:
        step = tokens[: self.prompt_step]
        rest = tokens[self.prompt_step :]
        logits = self._run_step(step, scored=len(step))
        return np.concatenate([logits, self.extend_scoring_each(rest)]) if rest else logits

    @staticmethod
    def best_tokens(logits: Logits, count: int) -> list[int]:
        return best_tokens(logits, count).tolist()  # type: ignore[no-any-return]

    def rewind(self, mark: Mark) -> None:
        del self.tokens[mark.length :]
        self._cache.shrink(mark.length)

    def saved_cache_size(self) -> int:
        return self._cache.size_for(len(self.tokens))

    def save_cache(self) -> SavedCache:
        pages = self._cache.copy_pages(len(self.tokens))
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), pages)

    def restore_cache(self, saved: SavedCache) -> None:
        self._cache.use_pages(list(cast(list[Page], saved.contents)))
        self.tokens = list(saved.tokens)

    def _run_step(self, tokens: Sequence[int], scored: int) -> Logits:
        """Reads up to `prompt_step` tokens, and gives a row of logits for each of the last `scored`."""
        check_tokens(tokens, self._vocabulary_size)
        position = len(self.tokens)
        self._cache.grow(position + len(tokens))

        # The record holds only addresses, so these names keep the arrays alive during the call.
        token_ids = np.array(tokens, np.int64)
        rope_table = self._program.rope_table.rows(position, len(tokens))
        logits = np.empty((scored, self._padded_vocabulary_size), np.float32)
        step = Step(
            tokens=len(tokens),
            scored=scored,
            position=position,
            token_ids=token_ids.ctypes.data,
            pages=self._cache.page_table_address,
            rope_table=rope_table.ctypes.data,
            rope_table_pairs=self._program.rope_table.pairs,
            logits=logits.ctypes.data,
            buffers=self._workspace.buffers,
            threads=self._threads,
        )
        self._counters.fill(0)
        with parallel_lock:
            forward(np.array([step], STEP), self._stages, self._counters, self._threads.size)

        self.tokens += tokens
        return self._scale_and_cap(logits[:, : self._vocabulary_size])

    def _scale_and_cap(self, logits: Logits) -> Logits:
        scale = self._program.logits.scale
        cap = self._program.logits.cap
        if scale != 1:
            logits *= scale
        return np.tanh(logits / cap) * cap if cap else logits
