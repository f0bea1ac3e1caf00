"""Owns the working memory, and makes the one kernel call that carries out a list of operations."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.engines.cpu.cache import Addresses
from backend.engines.cpu.kernels.forward import COUNTERS_PER_STAGE, forward
from backend.engines.cpu.kernels.records import STAGE, STEP, Step, Threads
from backend.engines.cpu.kernels.threads import parallel_lock, shortest_sleep, start_threads
from backend.engines.cpu.program import Program
from backend.engines.cpu.weights import CpuWeights
from backend.engines.cpu.workspace import Workspace, aligned_zeros
from backend.engines.operations import Operation

_NO_CACHE = Addresses(0, 0, 0)


class Runner:
    """Each list becomes a program. They share their working memory, so they run one at a time."""

    def __init__(
        self,
        lists: Sequence[Sequence[Operation]],
        weights: CpuWeights,
        most_tokens: int,
        threads: int | None = None,
    ) -> None:
        self.threads = Threads(threads or start_threads(), *shortest_sleep())
        self.programs = [Program(operations, weights, most_tokens, self.threads.size) for operations in lists]
        self._stages = [np.array(program.stages, STAGE) for program in self.programs]
        self._counters = aligned_zeros(max(map(len, self._stages)) * COUNTERS_PER_STAGE, np.int64)

        all_stages = [stage for program in self.programs for stage in program.stages]
        all_plans = [plan for program in self.programs for plan in program.plans]
        self.workspace = Workspace(all_stages, all_plans, most_tokens, self.threads.size)

    def run(
        self,
        program: int,
        tokens: Sequence[int],
        position: int = 0,
        cache: Addresses = _NO_CACHE,
        logits: NDArray[np.float32] | None = None,
    ) -> None:
        """`logits` has a row for each of the last tokens that is to be scored."""
        stages = self._stages[program]
        ropes = self.programs[program].rope_table

        # The record holds only addresses, so these names keep the arrays alive during the call.
        token_ids = np.array(tokens, np.int64)
        rope_table = ropes.rows(position, len(tokens))
        self._counters[: len(stages) * COUNTERS_PER_STAGE] = 0
        step = Step(
            tokens=len(tokens),
            scored=len(tokens) if logits is None else len(logits),
            position=position,
            token_ids=token_ids.ctypes.data,
            page_tables=cache.page_tables,
            state=cache.state,
            state_copies=cache.state_copies,
            rope_table=rope_table.ctypes.data,
            rope_table_pairs=ropes.pairs,
            logits=0 if logits is None else logits.ctypes.data,
            buffers=self.workspace.buffers,
            threads=self.threads,
        )
        with parallel_lock:
            forward(np.array([step], STEP), stages, self._counters, self.threads.size)
