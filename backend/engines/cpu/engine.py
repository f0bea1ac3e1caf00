"""Owns the working memory, and makes one kernel call for each step."""

from collections.abc import Sequence

import numpy as np

from backend.architectures.architecture import Architecture
from backend.engines.cpu.cache import CpuCache
from backend.engines.cpu.kernels.forward import COUNTERS_PER_STAGE, forward
from backend.engines.cpu.kernels.ranking import best_tokens
from backend.engines.cpu.kernels.records import STAGE, STEP, Step, Threads
from backend.engines.cpu.kernels.threads import parallel_lock, shortest_sleep, start_threads
from backend.engines.cpu.program import Program
from backend.engines.cpu.weights import CpuWeights
from backend.engines.cpu.workspace import Workspace, aligned_zeros
from backend.engines.lowering import lower
from backend.engines.protocol import Logits
from backend.engines.token_range import check_tokens
from backend.weights.formats.floats import FLOAT32
from backend.weights.memory import stored_rows


class CpuEngine(CpuCache):
    """An `Engine` that is also a `DraftChecker`, a `Ranker`, a `CacheSaver` and a `MidStepMarker`."""

    name = "cpu"

    def __init__(
        self, architecture: Architecture, weights: CpuWeights, prompt_step: int, threads: int | None = None
    ) -> None:
        self.prompt_step = prompt_step
        self._vocabulary_size = architecture.vocabulary_size
        self._padded_vocabulary_size = stored_rows(architecture.head, in_panels=True)
        self._threads = Threads(threads or start_threads(), *shortest_sleep())
        program = Program(lower(architecture), weights, prompt_step, self._threads.size)
        self._program = program
        self._stages = np.array(program.stages, STAGE)
        self._counters = aligned_zeros(len(self._stages) * COUNTERS_PER_STAGE, np.int64)
        self._workspace = Workspace(program.stages, program.plans, prompt_step, self._threads.size)
        super().__init__(program.cache_layout.groups, program.state_floats * FLOAT32.number_bytes)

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

    def _run_step(self, tokens: Sequence[int], scored: int) -> Logits:
        """Reads up to `prompt_step` tokens, and gives a row of logits for each of the last `scored`."""
        check_tokens(tokens, self._vocabulary_size)
        position = len(self.tokens)

        # The record holds only addresses, so these names keep the arrays alive during the call.
        token_ids = np.array(tokens, np.int64)
        rope_table = self._program.rope_table.rows(position, len(tokens))
        logits = np.empty((scored, self._padded_vocabulary_size), np.float32)
        self._counters.fill(0)
        with self._adding(tokens) as cache, parallel_lock:
            step = Step(
                tokens=len(tokens),
                scored=scored,
                position=position,
                token_ids=token_ids.ctypes.data,
                page_tables=cache.page_tables,
                state=cache.state,
                state_copies=cache.state_copies,
                rope_table=rope_table.ctypes.data,
                rope_table_pairs=self._program.rope_table.pairs,
                logits=logits.ctypes.data,
                buffers=self._workspace.buffers,
                threads=self._threads,
            )
            forward(np.array([step], STEP), self._stages, self._counters, self._threads.size)
        return self._scale_and_cap(logits[:, : self._vocabulary_size])

    def _scale_and_cap(self, logits: Logits) -> Logits:
        scale = self._program.logits.scale
        cap = self._program.logits.cap
        if scale != 1:
            logits *= scale
        return np.tanh(logits / cap) * cap if cap else logits
